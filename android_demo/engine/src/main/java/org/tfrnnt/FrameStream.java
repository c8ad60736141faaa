package org.tfrnnt;

import java.nio.FloatBuffer;
import java.util.Arrays;

/** Buffers samples into encoder steps, and passes the encoder frames to a sink. */
final class FrameStream {
  interface Sink {
    /** Consumes rows {@code [start, end)} of {@code frames}, a buffer that the next step overwrites. */
    void advance(FloatBuffer frames, int start, int end);
  }

  private static final int MAX_OFFLINE_MINUTES = 10; // such an encoder has all the audio in memory

  private final InferenceModel model;
  private final Manifest manifest;
  private final Sink sink;
  private final EncoderState encoderState;
  private float[] buffer;
  private int bufferedCount;
  private int framesToDrop;
  private long sampleCount;

  FrameStream(InferenceModel model, Sink sink) {
    this.model = model;
    this.sink = sink;
    manifest = model.manifest;
    encoderState = model.encoder.createState();
    buffer = new float[manifest.stepSamples];
    framesToDrop = manifest.lookAheadFrames;
  }

  double getDurationSeconds() {
    return (double) sampleCount / Recognizer.SAMPLE_RATE;
  }

  /** Throws if {@code count} more samples would exceed the limit of a non-streaming encoder. */
  void checkCapacity(int count) {
    long totalCount = sampleCount + count;
    if (!manifest.streaming && totalCount > MAX_OFFLINE_MINUTES * 60L * Recognizer.SAMPLE_RATE) {
      throw new IllegalArgumentException("this model does not stream, and takes at most "
          + MAX_OFFLINE_MINUTES + " minutes, got " + totalCount + " samples");
    }
  }

  void accept(float sample) {
    sampleCount++;
    appendSample(sample);
  }

  /** Pads with zeros as in training: {@code tailSamples}, rounded up to a multiple of the step. */
  void finish() {
    for (int count = 0; count < manifest.tailSamples || bufferedCount % manifest.stepSamples != 0; count++) {
      appendSample(0);
    }
    if (!manifest.streaming) {
      forwardFrames(model.encoder.encodeUtterance(buffer, (int) sampleCount, bufferedCount));
    }
  }

  private void appendSample(float sample) {
    buffer[bufferedCount++] = sample;
    if (bufferedCount < buffer.length) {
      return;
    }
    if (manifest.streaming) {
      bufferedCount = 0;
      forwardFrames(model.encoder.encodeStep(buffer, encoderState));
    } else {
      buffer = Arrays.copyOf(buffer, 2 * buffer.length);
    }
  }

  /** The encoder's output lags by {@code lookAheadFrames}, so its first frames precede the audio. */
  private void forwardFrames(FloatBuffer frames) {
    int frameCount = frames.capacity() / model.width;
    int dropCount = Math.min(framesToDrop, frameCount);
    framesToDrop -= dropCount;
    if (dropCount < frameCount) {
      sink.advance(frames, dropCount, frameCount);
    }
  }
}
