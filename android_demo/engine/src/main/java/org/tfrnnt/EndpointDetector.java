package org.tfrnnt;

import java.util.List;

/**
 * Ends a segment at a pause, or at a word boundary once it has the maximum duration. It reads only committed
 * emissions and resets no decoder state, so speech directly after an endpoint is not lost.
 */
final class EndpointDetector {
  private static final double MAX_SEGMENT_SECONDS = 20; // after which the next word starts a new segment

  /** The exclusive end index of each segment in the emissions. */
  final AppendOnlyList<Integer> segmentEnds = new AppendOnlyList<>(new Integer[0]);
  private final InferenceModel model;
  private final long pauseFrames;
  private final long maxFrames;
  private int readCount;
  private boolean isSegmentOpen;
  private long firstFrame;
  private long lastFrame;

  EndpointDetector(InferenceModel model, double pauseSeconds) {
    this.model = model;
    pauseFrames = model.manifest.countFrames(pauseSeconds);
    maxFrames = model.manifest.countFrames(MAX_SEGMENT_SECONDS);
  }

  /** Processes the new emissions. No later one can have a frame before {@code committedFrames}. */
  void update(List<Emission> emissions, long committedFrames) {
    for (; readCount < emissions.size(); readCount++) {
      Emission emission = emissions.get(readCount);
      detectEndpoint(emission.frame, model.startsWord(emission));
      if (model.isSpeech(emission)) {
        firstFrame = isSegmentOpen ? firstFrame : emission.frame;
        lastFrame = emission.frame;
        isSegmentOpen = true;
      }
    }
    detectEndpoint(committedFrames, false);
  }

  private void detectEndpoint(long frame, boolean startsWord) {
    boolean isTooLong = startsWord && frame - firstFrame >= maxFrames;
    if (isSegmentOpen && (frame - lastFrame > pauseFrames || isTooLong)) {
      segmentEnds.add(readCount);
      isSegmentOpen = false;
    }
  }
}
