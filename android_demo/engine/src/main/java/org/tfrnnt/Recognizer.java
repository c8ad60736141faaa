package org.tfrnnt;

import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;

/**
 * Speech recognition with a bundle. Thread-safe: streams on different threads can share it.
 *
 * <pre>{@code
 * try (Recognizer recognizer = new Recognizer(new File("bundle"), new Recognizer.Options().beam(4))) {
 *   Stream stream = recognizer.stream();
 *   for (short[] samples : microphone) {
 *     System.out.println(stream.accept(samples).text());
 *   }
 *   System.out.println(stream.finish().words());
 * }
 * }</pre>
 */
public final class Recognizer implements AutoCloseable {
  public static final int SAMPLE_RATE = 16_000;
  private static final int DEFAULT_BEAM_SIZE = 4;

  /** The options of Python's {@code Recognizer}, with the same defaults. */
  public static final class Options {
    private int beam; // 0 selects the default
    private int threads = 1;
    private double hotwordWeight = 1;
    private double pause = 1.2;
    private Collection<String> hotwords = Collections.emptyList();

    /** Sets the beam size, from 1 to 1000. The default is greedy search, or 4 with hotwords. */
    public Options beam(int beamSize) {
      beam = (int) checkRange("beam", beamSize, 1, 1000);
      return this;
    }

    /** Sets the encoder's thread count. */
    public Options threads(int count) {
      threads = (int) checkRange("threads", count, 1, 1000);
      return this;
    }

    /**
     * Sets the phrases to boost. They match complete words, ignoring case and punctuation. A phrase can end
     * in a weight, as in {@code "Ada Lovelace :2.5"}.
     */
    public Options hotwords(Collection<String> phrases) {
      hotwords = new ArrayList<>(phrases);
      return this;
    }

    /** Sets the log-probability bonus per letter, for phrases without an explicit weight. */
    public Options hotwordWeight(double weight) {
      hotwordWeight = checkRange("hotwordWeight", weight, 0, Hotword.MAX_WEIGHT);
      return this;
    }

    /** Sets the duration without a token that ends a segment, in seconds. */
    public Options pause(double seconds) {
      pause = checkRange("pause", seconds, 0.1, 3600);
      return this;
    }

    private static double checkRange(String name, double value, double min, double max) {
      if (value >= min && value <= max) {
        return value;
      }
      throw new IllegalArgumentException(name + " must be from " + min + " to " + max + ", got " + value);
    }
  }

  private final InferenceModel model;
  private final int beam;
  private final double hotwordWeight;
  private final double pause;
  private final Hotwords hotwords;

  /** Loads the bundle in {@code directory}. */
  public Recognizer(File directory, Options options) throws IOException {
    this(BundleFiles.fromDirectory(directory), options);
  }

  /** Loads a bundle. Throws {@link BundleException} if it is corrupt, incomplete or of a newer format. */
  public Recognizer(BundleFiles files, Options options) throws IOException {
    beam = options.beam;
    hotwordWeight = options.hotwordWeight;
    pause = options.pause;
    model = new InferenceModel(files, options.threads);
    try {
      hotwords = compileHotwords(options.hotwords);
    } catch (IllegalArgumentException error) {
      model.close();
      throw error;
    }
  }

  /** Creates a stream with the recognizer's options. */
  public Stream stream() {
    return createStream(hotwords);
  }

  /** Creates a stream that uses {@code phrases} instead of the recognizer's hotwords. */
  public Stream stream(Collection<String> phrases) {
    return createStream(compileHotwords(phrases));
  }

  /** Transcribes a complete recording of 16 kHz mono samples. */
  public Result transcribe(short[] samples) {
    Stream stream = stream();
    stream.accept(samples);
    return stream.finish();
  }

  /** Frees LiteRT's memory. Its streams then throw {@code IllegalStateException}; results stay readable. */
  @Override
  public void close() {
    model.close();
  }

  private Stream createStream(Hotwords streamHotwords) {
    int beamSize = beam == 0 && streamHotwords != null ? DEFAULT_BEAM_SIZE : beam;
    Search search =
        beamSize > 1 ? new BeamSearch(model, beamSize, streamHotwords, pause) : new GreedySearch(model);
    return new Stream(model, search, pause);
  }

  private Hotwords compileHotwords(Collection<String> phrases) {
    if (phrases.isEmpty()) {
      return null;
    }
    if (beam == 1) {
      throw new IllegalArgumentException("hotwords need a beam of 2 or more, got 1");
    }
    return new Hotwords(phrases, model.pieces, hotwordWeight);
  }
}
