package org.tfrnnt.dictation.core;

import java.io.InputStream;
import java.util.concurrent.Callable;
import org.tfrnnt.Result;
import org.tfrnnt.Segment;

/** The screen's state and the handlers of its actions. It outlives the activity. Main thread only. */
public final class DictationController {
  public enum State { LOADING, READY, LISTENING, FINISHING }

  public interface Screen {
    void render();

    /** Requests the recording permission, and then calls {@link DictationController#onPermissionResult}. */
    void requestPermission();
  }

  public interface Device extends Microphone.Opener {
    boolean hasRecordPermission();

    String loadText();

    void saveText(String text);
  }

  private final SessionManager sessionManager;
  private final Device device;
  private Screen screen;
  private State state;
  private RecognitionSession session;
  private int pendingLoadCount; // a zip can be selected while a restarted process is loading its first model
  private String text;
  private String partialTranscript = "";
  private String clearedText = "";
  private String modelName = "";
  private ErrorCode error;
  private String errorDetail = "";
  private float level;
  private double realTimeFactor;

  public DictationController(SessionManager sessionManager, Device device) {
    this.sessionManager = sessionManager;
    this.device = device;
    text = device.loadText();
    sessionManager.loadModel(beginLoading(ErrorCode.INVALID_MODEL));
  }

  public State getState() {
    return state;
  }

  /** Returns the final text, which the user can edit. */
  public String getText() {
    return text;
  }

  /** Returns the formatted partial result that follows the final text. It can still change. */
  public String getPartialText() {
    return SpokenPunctuation.formatSuffix(text, partialTranscript);
  }

  public String getFullText() {
    return text + getPartialText();
  }

  public boolean canUndoClear() {
    return text.isEmpty() && !clearedText.isEmpty();
  }

  public boolean canChangeModel() {
    return state == State.READY;
  }

  /** Returns the current error, or null. */
  public ErrorCode getError() {
    return error;
  }

  public String getErrorDetail() {
    return errorDetail;
  }

  public String getModelName() {
    return modelName;
  }

  /** Returns the microphone level, from 0 to 1. */
  public float getLevel() {
    return state == State.LISTENING ? level : 0;
  }

  /** Returns the processing time divided by the audio duration, or 0 if this model has had no audio. */
  public double getRealTimeFactor() {
    return realTimeFactor;
  }

  public void attachScreen(Screen attached) {
    screen = attached;
    if (error == ErrorCode.NO_PERMISSION && device.hasRecordPermission()) { // granted in the settings
      error = null;
    }
    render();
  }

  /**
   * Saves the text, since a background process can be killed, and stops recording unless {@code isRotating}.
   */
  public void detachScreen(Screen detached, boolean isRotating) {
    if (screen != detached) { // a new activity can start before the old one stops
      return;
    }
    screen = null;
    device.saveText(getFullText());
    if (!isRotating) {
      stopSession();
    }
  }

  public void onMicrophonePressed() {
    if (state != State.READY) {
      stopSession();
    } else if (device.hasRecordPermission()) {
      startSession();
    } else {
      screen.requestPermission();
    }
  }

  public void onPermissionResult() {
    if (state != State.READY) { // the process can have been killed during the request, and be loading again
      return;
    }
    if (device.hasRecordPermission() && screen != null) {
      startSession();
    } else {
      setState(State.READY, device.hasRecordPermission() ? null : ErrorCode.NO_PERMISSION, "");
    }
  }

  public void onTextEdited(String editedText) {
    if (!editedText.equals(text)) {
      setText(editedText);
    }
  }

  public void clearOrUndo() {
    String previousText = text;
    text = canUndoClear() ? clearedText : "";
    clearedText = previousText;
    setText(text);
  }

  public void openModel(Callable<InputStream> zip, String fileName) {
    sessionManager.importModel(zip, fileName, beginLoading(ErrorCode.INVALID_ZIP));
  }

  public void useBuiltInModel() {
    sessionManager.useBuiltInModel(beginLoading(ErrorCode.INVALID_MODEL));
  }

  /** Enters {@code LOADING}, and returns the listener that leaves it, with {@code errorCode} on failure. */
  private SessionManager.ModelListener beginLoading(ErrorCode errorCode) {
    stopSession();
    setState(State.LOADING, null, "");
    pendingLoadCount++;
    return (name, errorMessage) -> {
      modelName = name;
      realTimeFactor = 0;
      State nextState = --pendingLoadCount > 0 ? State.LOADING : State.READY;
      setState(nextState, errorMessage == null ? null : errorCode, errorMessage);
    };
  }

  private void startSession() {
    session = sessionManager.startSession(device, new SessionListener());
    if (session == null) {
      setState(State.READY, ErrorCode.MICROPHONE_BUSY, "");
    } else {
      setState(State.LISTENING, null, "");
    }
  }

  private void stopSession() {
    if (state == State.LISTENING) {
      session.stop();
      setState(State.FINISHING, null, "");
    }
  }

  private void setState(State nextState, ErrorCode nextError, String nextErrorDetail) {
    state = nextState;
    error = nextError;
    errorDetail = nextErrorDetail;
    render();
  }

  private void setText(String newText) {
    text = newText;
    device.saveText(getFullText());
    render();
  }

  private void render() {
    if (screen != null) {
      screen.render();
    }
  }

  private final class SessionListener implements RecognitionSession.Listener {
    @Override
    public void onLevel(float newLevel) {
      level = newLevel;
      render();
    }

    @Override
    public void onResult(Result result, double newRealTimeFactor) {
      realTimeFactor = newRealTimeFactor;
      partialTranscript = result.partial();
      for (Segment segment : result.newSegments()) {
        setText(segment.continuesWord
            ? SpokenPunctuation.continueWord(text, segment.text)
            : text + SpokenPunctuation.formatSuffix(text, segment.text));
      }
      render();
    }

    @Override
    public void onEnd(ErrorCode sessionError, String sessionErrorDetail) {
      String fullText = getFullText(); // a failure can leave partial text
      partialTranscript = "";
      setText(fullText);
      setState(pendingLoadCount > 0 ? State.LOADING : State.READY, sessionError, sessionErrorDetail);
    }
  }
}
