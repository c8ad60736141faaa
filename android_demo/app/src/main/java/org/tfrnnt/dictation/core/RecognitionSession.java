package org.tfrnnt.dictation.core;

import java.io.IOException;
import java.util.Arrays;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.tfrnnt.Recognizer;
import org.tfrnnt.Result;
import org.tfrnnt.Stream;

/** One recording session: a capture thread queues audio blocks, and a worker thread decodes them. */
public final class RecognitionSession {
  /** Called on the main thread. */
  public interface Listener {
    /** Receives the level of the latest block, from 0 to 1. */
    void onLevel(float level);

    void onResult(Result result, double realTimeFactor);

    /** Called once, last, after all captured audio has been decoded. {@code error} is null on success. */
    void onEnd(ErrorCode error, String detail);
  }

  static final int BLOCK_SAMPLES = Recognizer.SAMPLE_RATE / 20;
  static final int MAX_QUEUED_BLOCKS = 60 * Recognizer.SAMPLE_RATE / BLOCK_SAMPLES;
  private static final double METER_RANGE_DECIBELS = 60;
  private static final long READ_TIMEOUT_MILLISECONDS = 500;
  private static final short[] END_OF_STREAM = {};

  private final BlockingQueue<short[]> blocks = new LinkedBlockingQueue<>();
  private final CountDownLatch microphoneClosed = new CountDownLatch(1);
  private final Executor mainExecutor;
  private final Listener listener;
  private volatile boolean stopped;
  private volatile boolean cancelled;
  private volatile ErrorCode captureError;

  RecognitionSession(Executor mainExecutor, Listener listener) {
    this.mainExecutor = mainExecutor;
    this.listener = listener;
  }

  /** Closes the microphone. The queued audio is still decoded. */
  public void stop() {
    stopped = true;
  }

  /** Closes the microphone and discards the queued audio. The listener receives no further calls. */
  public void cancel() {
    cancelled = true;
    stop();
  }

  /** Returns whether the microphone is closed. After {@link #stop}, it waits for the last read. */
  boolean awaitMicrophoneRelease() {
    try {
      return stopped && microphoneClosed.await(READ_TIMEOUT_MILLISECONDS, TimeUnit.MILLISECONDS);
    } catch (InterruptedException interrupted) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  void capture(Microphone openMicrophone) {
    try (Microphone microphone = openMicrophone) {
      short[] samples = new short[BLOCK_SAMPLES];
      while (!stopped && captureError == null) {
        short[] block = Arrays.copyOf(samples, microphone.read(samples));
        blocks.add(block);
        float level = computeLevel(block);
        postToListener(() -> listener.onLevel(level));
        if (blocks.size() >= MAX_QUEUED_BLOCKS) { // stop instead of silently dropping audio
          captureError = ErrorCode.QUEUE_OVERFLOW;
        }
      }
    } catch (IOException error) {
      captureError = ErrorCode.MICROPHONE_BUSY;
    } finally {
      stop();
      microphoneClosed.countDown();
      blocks.add(END_OF_STREAM);
    }
  }

  void recognize(Models models) {
    try {
      decode(models.getRecognizer().stream());
      endSession(captureError, "");
    } catch (IOException error) {
      endSession(ErrorCode.INVALID_MODEL, error.getMessage());
    } catch (InterruptedException | RuntimeException | OutOfMemoryError error) {
      endSession(ErrorCode.RECOGNITION_FAILED, error.toString());
    }
  }

  private void decode(Stream stream) throws InterruptedException {
    long processingNanoseconds = 0;
    boolean isLast = false;
    while (!isLast && !cancelled) {
      short[] block = blocks.take();
      isLast = block == END_OF_STREAM;
      long start = System.nanoTime();
      Result result = isLast ? stream.finish() : stream.accept(block);
      processingNanoseconds += System.nanoTime() - start;
      double realTimeFactor = result.duration() > 0 ? processingNanoseconds / 1e9 / result.duration() : 0;
      postToListener(() -> listener.onResult(result, realTimeFactor));
    }
  }

  private void endSession(ErrorCode error, String detail) {
    stop();
    postToListener(() -> listener.onEnd(error, detail));
  }

  private void postToListener(Runnable callback) {
    mainExecutor.execute(() -> {
      if (!cancelled) {
        callback.run();
      }
    });
  }

  private static float computeLevel(short[] samples) {
    double energy = 0;
    for (short sample : samples) {
      energy += sample * sample;
    }
    double decibels = 10 * Math.log10(energy / Math.max(samples.length, 1) / (32768.0 * 32768.0));
    return (float) Math.max(0, 1 + decibels / METER_RANGE_DECIBELS);
  }
}
