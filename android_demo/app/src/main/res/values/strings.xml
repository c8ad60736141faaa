<?xml version="1.0" encoding="utf-8"?>
<resources>
    <string name="app_name">Offline Dictation</string>

    <string name="speak">Speak</string>
    <string name="stop">Stop</string>
    <string name="copy">Copy</string>
    <string name="share">Share</string>
    <string name="clear">Clear</string>
    <string name="undo">Undo</string>
    <string name="settings">Open settings</string>
    <string name="model">Model</string>
    <string name="open_zip">Open a zipped bundle</string>
    <string name="use_built_in">Use the built-in model</string>

    <string name="text_hint">Dictated text</string>
    <string name="level">Microphone level</string>
    <string name="model_and_speed">%1$s, real-time factor %2$.2f</string>

    <string name="loading">Loading the model…</string>
    <string name="ready">Ready</string>
    <string name="empty" />
    <string name="finishing">Finishing…</string>

    <string name="no_permission">Dictation needs permission to use the microphone.</string>
    <string name="microphone_busy">The microphone is busy or switched off.</string>
    <string name="no_app">No app on this device can do that.</string>
    <string name="queue_overflow">Stopped, because recognition fell a minute behind. Try a smaller model.</string>
    <string name="invalid_model">The model cannot be loaded: %s</string>
    <string name="invalid_zip">That file was rejected, and the model is unchanged: %s</string>
    <string name="recognition_failed">Recognition failed: %s</string>
</resources>
