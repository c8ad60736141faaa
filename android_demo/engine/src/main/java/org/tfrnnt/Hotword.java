package org.tfrnnt;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One entry of a hotword list: a phrase, with an optional weight, as in {@code "PHRASE :3.0"}. */
final class Hotword {
  static final int MAX_WEIGHT = 100;
  private static final int MAX_PHRASE_LENGTH = 100;
  private static final int MAX_ENTRY_LENGTH = 3 * MAX_PHRASE_LENGTH;

  private static final Pattern SPACES = Pattern.compile("[\\s\\p{Z}\\x1c-\\x1f\\x85]+");
  private static final Pattern OUTER_QUOTES = Pattern.compile("^[\" ]+|[\" ]+$");
  private static final String NUMBER = "[-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?";
  /** This and {@link #LABEL} are the fields that sherpa-onnx's keyword spotter adds. */
  private static final Pattern THRESHOLD = Pattern.compile(" #[01]?[.,][0-9]+(?= [:@]|$)");
  private static final Pattern LABEL = Pattern.compile(" @([^ ]+)(?= :|$)");
  private static final Pattern WEIGHT = Pattern.compile(
      "(?:^|[ ,;]):([^ ].*|)$" // "phrase :2", in which anything but a number is an error
      + "|(?<![0-9]):(" + NUMBER + ")$" // "phrase:2", but not "10:30"
      + "|: ([-+]?[0-9]+[.,][0-9]+)$" // "phrase: 2.0"
      + "|(?<![0-9])(?<![0-9] ): ([0-9])$"); // "phrase: 2", but not "Apollo: 13" or "3 : 1"
  private static final Pattern AMBIGUOUS_WEIGHT = Pattern.compile("[0-9]:[0-9][.,][0-9]+$");

  final String phrase;
  final double weight;

  /** Throws {@code IllegalArgumentException} if the entry is too long or its weight is invalid. */
  Hotword(String entry, double defaultWeight) {
    String text = SPACES.matcher(TextNormalizer.expandPresentationForms(entry)).replaceAll(" ");
    text = removeKeywordFields(checkLength(OUTER_QUOTES.matcher(text).replaceAll(""), MAX_ENTRY_LENGTH));
    if (AMBIGUOUS_WEIGHT.matcher(text).find()) {
      throw new IllegalArgumentException("the hotword '" + text + "' is ambiguous; put a space before the "
          + "colon if a weight follows it, or else replace the colon with a space");
    }
    Matcher matcher = WEIGHT.matcher(text);
    boolean hasWeight = matcher.find();
    String words = hasWeight ? text.substring(0, matcher.start()).trim() : text;
    weight = hasWeight ? parseWeight(matcher.group()) : defaultWeight;
    if (hasWeight && (words.isEmpty() || weight < 0 || weight > MAX_WEIGHT)) {
      throw new IllegalArgumentException("expected a phrase and then a weight from 0 to " + MAX_WEIGHT
          + ", as in 'Ada Lovelace :2.5', not '" + text + "'");
    }
    if (words.contains(InferenceModel.WORD_START)) { // the output of sherpa-onnx's text2token
      words = words.replace(" ", "").replace(InferenceModel.WORD_START, " ").trim();
    }
    phrase = checkLength(words, MAX_PHRASE_LENGTH);
  }

  /** Returns the number after the colon in {@code field}, or -1 if there is none. */
  private static double parseWeight(String field) {
    String number = field.substring(field.indexOf(':') + 1).trim();
    return number.matches(NUMBER) ? Double.parseDouble(number.replace(',', '.')) : -1;
  }

  private static String removeKeywordFields(String entry) {
    String text = THRESHOLD.matcher(entry).replaceAll("");
    Matcher label = LABEL.matcher(text);
    if (!label.find()) {
      return text;
    }
    String prefix = text.substring(0, label.start());
    boolean repeatsPhrase = TextNormalizer.foldWords(prefix).replace(" ", "")
        .equals(TextNormalizer.foldWords(label.group(1)).replace(" ", ""));
    boolean isField = !text.equals(entry) || repeatsPhrase || WEIGHT.matcher(prefix).find();
    return isField ? prefix + text.substring(label.end()) : text;
  }

  private static String checkLength(String text, int maxLength) {
    if (text.codePointCount(0, text.length()) > maxLength) {
      throw new IllegalArgumentException("the hotword '" + text.substring(0, 30) + "...' has more than "
          + MAX_PHRASE_LENGTH + " characters");
    }
    return text;
  }
}
