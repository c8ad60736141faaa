package org.tfrnnt.dictation.core;

import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.Callable;
import java.util.concurrent.Executor;

/**
 * Shares the model and the microphone between the activity and the service. Main thread only.
 *
 * <p>Loading and decoding run sequentially on one worker, so a model is never replaced during a stream, and
 * recording can start while the model is loading.
 */
public final class SessionManager {
  interface ModelTask {
    void apply(Models models) throws Exception;
  }

  interface ModelListener {
    /** Receives the current model's name, and an error message or null. */
    void onModelLoaded(String name, String errorMessage);
  }

  private final Models models;
  private final Executor mainExecutor;
  private final Executor worker;
  private RecognitionSession lastSession;

  /** {@code worker} must run its tasks sequentially, in submission order. */
  public SessionManager(Models models, Executor mainExecutor, Executor worker) {
    this.models = models;
    this.mainExecutor = mainExecutor;
    this.worker = worker;
  }

  /**
   * Starts a session, or returns null if the microphone is busy. The microphone is opened synchronously, as
   * {@code RecognitionService} requires.
   */
  RecognitionSession startSession(Microphone.Opener opener, RecognitionSession.Listener listener) {
    if (lastSession != null && !lastSession.awaitMicrophoneRelease()) {
      return null;
    }
    Microphone microphone;
    try {
      microphone = opener.open();
    } catch (IOException error) {
      return null;
    }
    RecognitionSession session = new RecognitionSession(mainExecutor, listener);
    new Thread(() -> session.capture(microphone), "capture").start();
    worker.execute(() -> session.recognize(models));
    lastSession = session;
    return session;
  }

  void loadModel(ModelListener listener) {
    submitTask(Models::getRecognizer, listener);
  }

  void importModel(Callable<InputStream> zip, String fileName, ModelListener listener) {
    submitTask(target -> {
      try (InputStream stream = zip.call()) {
        target.importModel(stream, fileName);
      }
    }, listener);
  }

  void useBuiltInModel(ModelListener listener) {
    worker.execute(models::useBuiltInModel);
    loadModel(listener);
  }

  private void submitTask(ModelTask task, ModelListener listener) {
    worker.execute(() -> {
      String errorMessage = runTask(task);
      String name = models.getName();
      mainExecutor.execute(() -> listener.onModelLoaded(name, errorMessage));
    });
  }

  /** Runs {@code task}, and returns its error message or null. */
  private String runTask(ModelTask task) {
    try {
      task.apply(models);
      return null;
    } catch (Exception | OutOfMemoryError error) { // another app's provider can throw any exception
      return error.getMessage() == null ? error.toString() : error.getMessage();
    }
  }
}
