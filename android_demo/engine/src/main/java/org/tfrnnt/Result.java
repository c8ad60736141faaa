package org.tfrnnt;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/**
 * The transcript of the audio so far. It is immutable, so any thread can read it, and each accessor computes
 * its value on demand. The cost of {@link #newSegments} and {@link #partial} is independent of the stream's
 * length.
 */
public final class Result {
  private static final Pattern WORD_STARTS = Pattern.compile(InferenceModel.WORD_START + "+");

  private final InferenceModel model;
  private final List<Emission> committed;
  private final List<Emission> pending;
  private final List<Integer> segmentEnds;
  private final int firstNewSegment;
  private final double duration;

  Result(
      InferenceModel model, Search search, List<Integer> segmentEnds, int firstNewSegment, double duration) {
    this.model = model;
    committed = search.getEmissions();
    pending = search.getPending();
    this.segmentEnds = segmentEnds;
    this.firstNewSegment = firstNewSegment;
    this.duration = duration;
  }

  /** Returns the full transcript, including the partial text. */
  public String text() {
    return detokenize(getEmissions(0));
  }

  /** Returns the words of {@link #text}, with timestamps and confidences. */
  public List<Word> words() {
    return groupWords(getEmissions(0));
  }

  /** Returns the token ids: zero-based line numbers in the bundle's {@code tokens.txt}. */
  public List<Integer> tokens() {
    List<Integer> tokens = new ArrayList<>();
    for (Emission emission : getEmissions(0)) {
      tokens.add(emission.token);
    }
    return tokens;
  }

  /** Returns all final segments. After {@link Stream#finish}, they contain the full transcript. */
  public List<Segment> segments() {
    return createSegments(0);
  }

  /** Returns the segments that became final since the stream's previous result. */
  public List<Segment> newSegments() {
    return createSegments(firstNewSegment);
  }

  /** Returns the text after the last final segment. Later results can revise it. */
  public String partial() {
    return detokenize(getEmissions(getSegmentStart(segmentEnds.size())));
  }

  /** Returns the duration of the audio so far, in seconds. */
  public double duration() {
    return duration;
  }

  @Override
  public String toString() {
    return text();
  }

  List<Emission> getEmissions(int start) {
    List<Emission> emissions = new ArrayList<>(committed.subList(start, committed.size()));
    emissions.addAll(pending);
    return emissions;
  }

  private int getSegmentStart(int segment) {
    return segment == 0 ? 0 : segmentEnds.get(segment - 1);
  }

  private List<Segment> createSegments(int firstSegment) {
    List<Segment> segments = new ArrayList<>();
    for (int segment = firstSegment; segment < segmentEnds.size(); segment++) {
      int start = getSegmentStart(segment);
      boolean continuesWord =
          start > 0 && model.isSpeech(committed.get(start - 1)) && !model.startsWord(committed.get(start));
      List<Word> words = groupWords(committed.subList(start, segmentEnds.get(segment)));
      segments.add(new Segment(words, continuesWord));
    }
    return segments;
  }

  private List<Word> groupWords(List<Emission> emissions) {
    List<Word> words = new ArrayList<>();
    int start = 0;
    for (int end = 1; end <= emissions.size(); end++) {
      if (end == emissions.size() || model.startsWord(emissions.get(end))) {
        // A standalone WORD_START can be emitted long before its word.
        start += model.isSpeech(emissions.get(start)) ? 0 : 1;
        if (start < end) {
          words.add(createWord(emissions.subList(start, end)));
        }
        start = end;
      }
    }
    return words;
  }

  private Word createWord(List<Emission> emissions) {
    double confidence = 1;
    for (Emission emission : emissions) {
      confidence = Math.min(confidence, emission.confidence);
    }
    long endFrame = emissions.get(emissions.size() - 1).frame + 1;
    double start = getTimestamp(emissions.get(0).frame);
    return new Word(detokenize(emissions), start, getTimestamp(endFrame), confidence);
  }

  private String detokenize(List<Emission> emissions) {
    StringBuilder text = new StringBuilder();
    for (Emission emission : emissions) {
      text.append(model.pieces[emission.token]);
    }
    return WORD_STARTS.matcher(text).replaceAll(" ").trim();
  }

  private double getTimestamp(long frame) {
    double milliseconds = Math.rint(1000.0 * frame * model.manifest.frameSamples / Recognizer.SAMPLE_RATE);
    return Math.min(milliseconds / 1000, duration); // excludes the tail padding
  }
}
