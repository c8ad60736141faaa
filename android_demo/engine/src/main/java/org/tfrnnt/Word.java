package org.tfrnnt;

/** A word, with the start of its first token's frame and the end of its last token's frame, in seconds. */
public final class Word {
  public final String text;
  public final double start;
  public final double end;
  /** The minimum confidence of its tokens, from 0 to 1. */
  public final double confidence;

  Word(String text, double start, double end, double confidence) {
    this.text = text;
    this.start = start;
    this.end = end;
    this.confidence = confidence;
  }

  @Override
  public String toString() {
    return text + " " + start + " " + end;
  }
}
