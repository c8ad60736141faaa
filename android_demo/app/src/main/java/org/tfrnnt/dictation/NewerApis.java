package org.tfrnnt.dictation;

import android.content.Context;
import android.content.ContextParams;
import android.media.AudioRecord;
import android.media.AudioRecordingConfiguration;
import android.os.Build;
import android.speech.RecognitionService;

/** All calls that need an API level above 23. {@code check.sh} compiles a stub instead of this file. */
final class NewerApis {
  private NewerApis() {}

  /**
   * Returns whether the recording is silenced. From Android 10, an app that loses the microphone receives
   * zeros instead of an error.
   */
  static boolean isSilenced(AudioRecord record) {
    if (Build.VERSION.SDK_INT < Build.VERSION_CODES.Q) {
      return false;
    }
    AudioRecordingConfiguration configuration = record.getActiveRecordingConfiguration();
    return configuration != null && configuration.isClientSilenced();
  }

  /**
   * Creates a recorder builder. From Android 12, the recording is attributed to {@code caller}, which the
   * privacy indicator then shows.
   */
  static AudioRecord.Builder createRecorderBuilder(Context service, RecognitionService.Callback caller) {
    AudioRecord.Builder builder = new AudioRecord.Builder();
    if (Build.VERSION.SDK_INT >= Build.VERSION_CODES.S) {
      builder.setContext(service.createContext(new ContextParams.Builder()
          .setNextAttributionSource(caller.getCallingAttributionSource())
          .build()));
    }
    return builder;
  }
}
