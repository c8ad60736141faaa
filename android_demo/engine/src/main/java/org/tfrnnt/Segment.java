package org.tfrnnt;

import java.util.List;

/** The words between two endpoints, with times in seconds. It is final: later audio does not change it. */
public final class Segment {
  public final String text;
  public final double start;
  public final double end;
  public final List<Word> words;
  /** Whether the endpoint was inside a word, so {@code text} follows the previous segment with no space. */
  public final boolean continuesWord;

  Segment(List<Word> words, boolean continuesWord) {
    StringBuilder joined = new StringBuilder();
    for (Word word : words) {
      joined.append(' ').append(word.text);
    }
    text = joined.substring(1);
    start = words.get(0).start;
    end = words.get(words.size() - 1).end;
    this.words = words;
    this.continuesWord = continuesWord;
  }

  @Override
  public String toString() {
    return text + " " + start + " " + end;
  }
}
