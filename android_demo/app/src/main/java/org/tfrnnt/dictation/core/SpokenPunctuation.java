package org.tfrnnt.dictation.core;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Applies spoken punctuation and capitalization: "yes comma i do full stop" becomes "Yes, I do." */
final class SpokenPunctuation {
  private static final Map<String, String> MARKS_BY_NAME = new HashMap<>();
  private static final List<String> FORMS_OF_I = Arrays.asList("i", "i'm", "i'll", "i'd", "i've");
  /** After one of these, the name of a mark is an ordinary noun: "a period of time". */
  private static final List<String> DETERMINERS =
      Arrays.asList("a", "an", "the", "every", "my", "your", "its", "our", "their");
  /** Escapes the mark name that follows it: "trial literal period". */
  private static final String ESCAPE_WORD = "literal";

  static {
    MARKS_BY_NAME.put("comma", ",");
    MARKS_BY_NAME.put("period", ".");
    MARKS_BY_NAME.put("full stop", ".");
    MARKS_BY_NAME.put("question mark", "?");
    MARKS_BY_NAME.put("exclamation mark", "!");
    MARKS_BY_NAME.put("exclamation point", "!");
    MARKS_BY_NAME.put("colon", ":");
    MARKS_BY_NAME.put("semicolon", ";");
    MARKS_BY_NAME.put("semi colon", ";");
    MARKS_BY_NAME.put("new line", "\n");
    MARKS_BY_NAME.put("newline", "\n");
    MARKS_BY_NAME.put("new paragraph", "\n\n");
  }

  private SpokenPunctuation() {}

  /** Formats {@code transcript} for appending to {@code precedingText}, with a leading space if needed. */
  static String formatSuffix(String precedingText, String transcript) {
    int lastWordStart = findWordStart(precedingText, findTrimmedEnd(precedingText) - 1);
    StringBuilder text = new StringBuilder(precedingText.substring(lastWordStart));
    int start = text.length();
    String[] words = transcript.split(" ");
    for (int index = 0; index < words.length; index++) {
      boolean isEscaped =
          words[index].equalsIgnoreCase(ESCAPE_WORD) && findMarkName(words, index + 1) != null;
      index += isEscaped ? 1 : 0;
      String name = findMarkName(words, index);
      if (name != null) {
        index += name.contains(" ") ? 1 : 0;
        if (isEscaped || endsWithDeterminer(text)) {
          appendWord(text, name);
        } else {
          text.append(getMark(name));
        }
      } else if (!words[index].isEmpty()) {
        appendWord(text, words[index]);
      }
    }
    return text.substring(start);
  }

  /**
   * Returns the full text, where the first word of {@code transcript} continues the last of
   * {@code precedingText}.
   */
  static String continueWord(String precedingText, String transcript) {
    int end = precedingText.length();
    if (end == 0 || !Character.isLetterOrDigit(precedingText.codePointBefore(end))) {
      // The word was converted to a mark, or the text was edited.
      return precedingText + formatSuffix(precedingText, transcript);
    }
    String[] parts = transcript.split(" ", 2);
    String text = precedingText + parts[0];
    return parts.length == 1 ? text : text + formatSuffix(text, parts[1]);
  }

  /** Returns the one- or two-word mark name at {@code index}, or null. */
  private static String findMarkName(String[] words, int index) {
    if (index + 1 < words.length && getMark(words[index] + " " + words[index + 1]) != null) {
      return words[index] + " " + words[index + 1];
    }
    return index < words.length && getMark(words[index]) != null ? words[index] : null;
  }

  private static boolean endsWithDeterminer(StringBuilder text) {
    int end = findTrimmedEnd(text);
    return DETERMINERS.contains(text.substring(findWordStart(text, end), end).toLowerCase(Locale.ROOT));
  }

  private static int findWordStart(CharSequence text, int end) {
    int start = Math.max(end, 0);
    while (start > 0 && !Character.isWhitespace(text.charAt(start - 1))) {
      start--;
    }
    return start;
  }

  private static String getMark(String words) {
    return MARKS_BY_NAME.get(words.toLowerCase(Locale.ROOT));
  }

  private static void appendWord(StringBuilder text, String word) {
    int end = findTrimmedEnd(text);
    boolean startsSentence = end == 0 || ".?!\n".indexOf(text.charAt(end - 1)) >= 0;
    if (end > 0 && end == text.length() && text.charAt(end - 1) != '\n') {
      text.append(' ');
    }
    int first = word.codePointAt(0);
    text.appendCodePoint(startsSentence || FORMS_OF_I.contains(word) ? Character.toTitleCase(first) : first);
    text.append(word, Character.charCount(first), word.length());
  }

  private static int findTrimmedEnd(CharSequence text) {
    int end = text.length();
    while (end > 0 && text.charAt(end - 1) == ' ') {
      end--;
    }
    return end;
  }
}
