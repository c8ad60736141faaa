package org.tfrnnt.dictation.core;

import static org.junit.Assert.assertNotNull;

import java.io.File;
import java.io.IOException;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.junit.rules.TemporaryFolder;
import org.tfrnnt.BundleFiles;
import org.tfrnnt.Fixtures;
import org.tfrnnt.Recognizer;
import org.tfrnnt.Result;

/** A fake device that uses the real engine and real threads. The test's thread is the main thread. */
final class FakeDevice extends TemporaryFolder implements DictationController.Device {
  boolean hasPermission = true;
  String savedText = "";
  volatile boolean busy;
  volatile boolean recording;
  private final BlockingQueue<Runnable> mainQueue = new LinkedBlockingQueue<>();
  private final BlockingQueue<Short> pendingSamples = new LinkedBlockingQueue<>();
  private final ExecutorService worker = Executors.newSingleThreadExecutor();

  /** Transcribes {@code samples} with the engine directly, for the expected result. */
  static Result transcribe(short[] samples) throws IOException {
    try (Recognizer recognizer = new Recognizer(Fixtures.AN4, new Recognizer.Options())) {
      return recognizer.transcribe(samples);
    }
  }

  /** Creates a session manager as the app does at process start. */
  SessionManager createSessionManager() {
    Models models = new Models(BundleFiles.fromDirectory(Fixtures.AN4), "an4", getModelsDirectory());
    return new SessionManager(models, mainQueue::add, worker);
  }

  File getModelsDirectory() {
    return new File(getRoot(), "models");
  }

  /** Blocks until the microphone has read all of {@code samples}, or has closed. */
  void feedAudio(short[] samples) throws InterruptedException {
    for (short sample : samples) {
      pendingSamples.add(sample);
    }
    while (recording && !pendingSamples.isEmpty()) {
      Thread.sleep(1);
    }
    pendingSamples.clear();
  }

  /** Blocks the worker thread until the returned future is completed. */
  CompletableFuture<Void> blockWorker() {
    CompletableFuture<Void> release = new CompletableFuture<>();
    worker.execute(release::join);
    return release;
  }

  void runUntil(BooleanSupplier condition) throws InterruptedException {
    while (!condition.getAsBoolean()) {
      Runnable task = mainQueue.poll(60, TimeUnit.SECONDS);
      assertNotNull("timed out waiting for a main-thread task", task);
      task.run();
    }
  }

  @Override
  public Microphone open() throws IOException {
    if (busy || recording) {
      throw new IOException("busy");
    }
    recording = true;
    return new Microphone() {
      @Override
      public int read(short[] samples) throws IOException {
        if (busy) {
          throw new IOException("no longer available");
        }
        int count = 0;
        while (count < samples.length && !pendingSamples.isEmpty()) {
          samples[count++] = pendingSamples.remove();
        }
        LockSupport.parkNanos(count == 0 ? 5_000_000 : 0);
        return count;
      }

      @Override
      public void close() {
        recording = false;
      }
    };
  }

  @Override
  public boolean hasRecordPermission() {
    return hasPermission;
  }

  @Override
  public String loadText() {
    return savedText;
  }

  @Override
  public void saveText(String text) {
    savedText = text;
  }

  @Override
  protected void after() {
    busy = true;
    worker.shutdown();
    super.after();
  }
}
