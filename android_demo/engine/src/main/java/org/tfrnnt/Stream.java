package org.tfrnnt;

import java.nio.FloatBuffer;
import java.util.List;

/**
 * Incremental recognition of one recording or live input. Not thread-safe. The result does not depend on how
 * the audio is split into blocks.
 */
public final class Stream {
  // Samples can exceed 1; values above this limit are unscaled integers.
  private static final float MAX_AMPLITUDE = 32;

  private final InferenceModel model;
  private final Search search;
  private final EndpointDetector endpoints;
  private final FrameStream frames;
  private int reportedSegments;
  private boolean finished;

  Stream(InferenceModel model, Search search, double pauseSeconds) {
    this.model = model;
    this.search = search;
    endpoints = new EndpointDetector(model, pauseSeconds);
    frames = new FrameStream(model, this::decodeFrames);
  }

  /** Decodes 16 kHz mono samples, and returns the result so far. */
  public Result accept(short[] samples) {
    return accept(samples, samples.length);
  }

  /** Decodes the first {@code count} of these 16 kHz mono samples, and returns the result so far. */
  public Result accept(short[] samples, int count) {
    checkAcceptable(count, samples.length);
    for (int index = 0; index < count; index++) {
      frames.accept(samples[index] / 32768f);
    }
    return createResult();
  }

  /** Decodes 16 kHz mono samples from -1 to 1, and returns the result so far. */
  public Result accept(float[] samples) {
    return accept(samples, samples.length);
  }

  /** Decodes the first {@code count} of these samples from -1 to 1, and returns the result so far. */
  public Result accept(float[] samples, int count) {
    checkAcceptable(count, samples.length);
    for (int index = 0; index < count; index++) {
      if (Float.isNaN(samples[index]) || Math.abs(samples[index]) > MAX_AMPLITUDE) {
        throw new IllegalArgumentException("float samples must be from -1 to 1, got " + samples[index]);
      }
    }
    for (int index = 0; index < count; index++) {
      frames.accept(samples[index]);
    }
    return createResult();
  }

  /** Ends the stream and returns the final result. The caller does not need to append silence. */
  public Result finish() {
    if (!finished) {
      finished = true;
      frames.finish();
      search.finish();
      endpoints.update(search.getEmissions(), Long.MAX_VALUE);
    }
    return createResult();
  }

  private void checkAcceptable(int count, int length) {
    if (finished) {
      throw new IllegalStateException("this stream is finished; open another with recognizer.stream()");
    }
    if (count < 0 || count > length) {
      throw new IllegalArgumentException("count must be from 0 to " + length + ", got " + count);
    }
    frames.checkCapacity(count);
  }

  private void decodeFrames(FloatBuffer encoded, int start, int end) {
    search.advance(encoded, start, end);
    endpoints.update(search.getEmissions(), search.getCommittedFrames());
  }

  private Result createResult() {
    List<Integer> segmentEnds = endpoints.segmentEnds.getSnapshot();
    Result result = new Result(model, search, segmentEnds, reportedSegments, frames.getDurationSeconds());
    reportedSegments = segmentEnds.size();
    return result;
  }
}
