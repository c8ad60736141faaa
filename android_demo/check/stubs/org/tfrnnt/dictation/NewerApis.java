package org.tfrnnt.dictation;

import android.content.Context;
import android.media.AudioRecord;
import android.speech.RecognitionService;

/** Stub of the app's {@code NewerApis} with its API 23 behaviour, for compiling against that API level. */
final class NewerApis {
  private NewerApis() {}

  static boolean isSilenced(AudioRecord record) {
    return false;
  }

  static AudioRecord.Builder createRecorderBuilder(Context service, RecognitionService.Callback caller) {
    return new AudioRecord.Builder();
  }
}
