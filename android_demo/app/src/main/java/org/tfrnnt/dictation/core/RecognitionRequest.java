package org.tfrnnt.dictation.core;

import org.tfrnnt.Result;

/** Another app's request: records until the first endpoint, and sends one result. Main thread only. */
public final class RecognitionRequest {
  /** Receives partial results, and then exactly one call of the last three methods. */
  public interface Client {
    void onLevel(float level);

    void onSpeechStart();

    void onPartialResult(String text);

    void onFinalResult(String text);

    void onSpeechTimeout();

    void onError(ErrorCode error);
  }

  static final double SPEECH_TIMEOUT_SECONDS = 8;

  private final Client client;
  private RecognitionSession session;
  private String transcript = "";

  public RecognitionRequest(Client client) {
    this.client = client;
  }

  /** Starts recording, and returns whether the microphone opened. If not, the client receives an error. */
  public boolean start(SessionManager sessionManager, Microphone.Opener opener) {
    session = sessionManager.startSession(opener, new SessionListener());
    if (session == null) {
      client.onError(ErrorCode.MICROPHONE_BUSY);
    }
    return session != null;
  }

  public void stop() {
    if (session != null) {
      session.stop();
    }
  }

  public void cancel() {
    if (session != null) {
      session.cancel();
    }
  }

  private final class SessionListener implements RecognitionSession.Listener {
    private boolean speechStarted;

    @Override
    public void onLevel(float level) {
      client.onLevel(level);
    }

    @Override
    public void onResult(Result result, double realTimeFactor) {
      if (!result.text().equals(transcript)) {
        transcript = result.text();
        if (!speechStarted) {
          speechStarted = true;
          client.onSpeechStart();
        }
        client.onPartialResult(formatTranscript());
      }
      boolean isEndpoint = !result.segments().isEmpty() && result.partial().isEmpty();
      if (isEndpoint || transcript.isEmpty() && result.duration() >= SPEECH_TIMEOUT_SECONDS) {
        stop();
      }
    }

    @Override
    public void onEnd(ErrorCode error, String detail) {
      if (!transcript.isEmpty()) {
        client.onFinalResult(formatTranscript());
      } else if (error == null) {
        client.onSpeechTimeout();
      } else {
        client.onError(error);
      }
    }

    /** Formats the transcript without an initial capital, since only the client knows the context. */
    private String formatTranscript() {
      return SpokenPunctuation.formatSuffix(", ", transcript);
    }
  }
}
