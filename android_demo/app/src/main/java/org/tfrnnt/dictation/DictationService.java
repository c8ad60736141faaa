package org.tfrnnt.dictation;

import android.content.Intent;
import android.os.Bundle;
import android.os.RemoteException;
import android.speech.RecognitionService;
import android.speech.RecognizerIntent;
import android.speech.SpeechRecognizer;
import java.util.ArrayList;
import java.util.Collections;
import org.tfrnnt.dictation.core.ErrorCode;
import org.tfrnnt.dictation.core.Microphone;
import org.tfrnnt.dictation.core.RecognitionRequest;

/**
 * Serves other apps' {@code SpeechRecognizer} requests. Android checks the caller's permission, and allows
 * one request at a time.
 */
public final class DictationService extends RecognitionService {
  private interface Reply {
    void send() throws RemoteException;
  }

  private RecognitionRequest request;

  @Override
  protected void onStartListening(Intent intent, Callback caller) {
    App app = (App) getApplication();
    boolean partialResultsEnabled = intent.getBooleanExtra(RecognizerIntent.EXTRA_PARTIAL_RESULTS, false);
    Client client = new Client(caller, partialResultsEnabled);
    Microphone.Opener opener = () -> new AndroidMicrophone(NewerApis.createRecorderBuilder(this, caller));
    request = new RecognitionRequest(client);
    if (!app.hasRecordPermission()) {
      client.onError(ErrorCode.NO_PERMISSION);
    } else if (request.start(app.sessionManager, opener)) {
      sendReply(() -> caller.readyForSpeech(new Bundle()));
    }
  }

  @Override
  protected void onStopListening(Callback caller) {
    if (request != null) {
      request.stop();
    }
  }

  @Override
  protected void onCancel(Callback caller) {
    cancel();
  }

  @Override
  public void onDestroy() {
    cancel();
    super.onDestroy();
  }

  private void cancel() {
    if (request != null) {
      request.cancel();
    }
  }

  private void sendReply(Reply reply) {
    try {
      reply.send();
    } catch (RemoteException callerDied) {
      cancel();
    }
  }

  private static Bundle createResults(String text) {
    Bundle results = new Bundle();
    results.putStringArrayList(
        SpeechRecognizer.RESULTS_RECOGNITION, new ArrayList<>(Collections.singletonList(text)));
    return results;
  }

  private static int toAndroidErrorCode(ErrorCode error) {
    switch (error) {
      case NO_PERMISSION:
        return SpeechRecognizer.ERROR_INSUFFICIENT_PERMISSIONS;
      case MICROPHONE_BUSY:
        return SpeechRecognizer.ERROR_AUDIO;
      default:
        return SpeechRecognizer.ERROR_SERVER;
    }
  }

  private final class Client implements RecognitionRequest.Client {
    private final Callback caller;
    private final boolean partialResultsEnabled;

    Client(Callback caller, boolean partialResultsEnabled) {
      this.caller = caller;
      this.partialResultsEnabled = partialResultsEnabled;
    }

    @Override
    public void onLevel(float level) {
      // Android defines no scale; clients expect values up to about 10.
      sendReply(() -> caller.rmsChanged(10 * level));
    }

    @Override
    public void onSpeechStart() {
      sendReply(caller::beginningOfSpeech);
    }

    @Override
    public void onPartialResult(String text) {
      if (partialResultsEnabled) {
        sendReply(() -> caller.partialResults(createResults(text)));
      }
    }

    @Override
    public void onFinalResult(String text) {
      sendReply(caller::endOfSpeech);
      sendReply(() -> caller.results(createResults(text)));
    }

    @Override
    public void onSpeechTimeout() {
      sendReply(() -> caller.error(SpeechRecognizer.ERROR_SPEECH_TIMEOUT));
    }

    @Override
    public void onError(ErrorCode error) {
      sendReply(() -> caller.error(toAndroidErrorCode(error)));
    }
  }
}
