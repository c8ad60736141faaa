package org.tfrnnt;

import java.text.Normalizer;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Normalizes hotwords and tokens for matching: lower case, with a space for every word separator. */
final class TextNormalizer {
  /** Unicode classifies these as punctuation, but they are pronounced. */
  static final String SPOKEN_SYMBOLS = "#%&/@\u00a7\u00b6\u204a\u2030\u2031\u066a\u0609\u060a";

  private static final Pattern SPACES =
      Pattern.compile("[\\s\\p{Z}\\x1c-\\x1f\\x85\\u200b" + InferenceModel.WORD_START + "]+");
  /** Excludes ZWNJ and ZWJ, which are part of the spelling in Persian and Indic scripts. */
  private static final Pattern INVISIBLE = Pattern.compile("[[\\p{Cc}\\p{Cf}]&&[^\\u200c\\u200d]]");
  private static final Pattern PRESENTATION_FORMS = Pattern.compile("[\\ufb00-\\uffef]+");
  private static final Pattern APOSTROPHES = Pattern.compile("[\\u2019\\u02bc\\u05f3]");
  private static final Pattern OUTER_APOSTROPHES = Pattern.compile("(?<![^ '])'+|'+(?![^ '])");
  /** Word-internal punctuation of Armenian and Hebrew. */
  private static final Pattern INNER_MARKS = Pattern.compile("[\\u055b\\u055c\\u055e\\u05f4]");
  private static final Pattern WORD_ENDS =
      Pattern.compile("[\\p{P}&&[^'" + SPOKEN_SYMBOLS + "]]|" + InferenceModel.WORD_START);
  /** A spoken symbol counts as a word, as does each character of a script without spaces. */
  private static final Pattern SINGLE_CHARACTER_WORDS = Pattern.compile(
      "[" + SPOKEN_SYMBOLS
      + "\\u0e00-\\u0fff\\u1000-\\u109f\\u1780-\\u17ff" // Thai, Lao, Tibetan, Myanmar, Khmer
      + "\\u3001-\\u312f\\u31f0-\\u31ff\\uff66-\\uff9f" // CJK marks, kana, Bopomofo
      + "\\u3400-\\u4dbf\\u4e00-\\u9fff\\uf900-\\ufaff\\x{20000}-\\x{3ffff}]"); // Chinese characters

  private TextNormalizer() {}

  static String foldToken(String piece) {
    return SINGLE_CHARACTER_WORDS.matcher(removePunctuation(piece)).replaceAll(" $0 ");
  }

  /**
   * Returns the words of {@code phrase}, separated by single spaces and normalized like {@link #foldToken}.
   */
  static String foldWords(String phrase) {
    String text = INVISIBLE.matcher(SPACES.matcher(phrase).replaceAll(" ")).replaceAll("");
    text = Normalizer.normalize(removePunctuation(expandPresentationForms(text)), Normalizer.Form.NFC);
    text = OUTER_APOSTROPHES.matcher(foldToken(text)).replaceAll(" ");
    return SPACES.matcher(text).replaceAll(" ").trim();
  }

  static String expandPresentationForms(String text) {
    StringBuffer expanded = new StringBuffer();
    Matcher forms = PRESENTATION_FORMS.matcher(text);
    while (forms.find()) {
      forms.appendReplacement(
          expanded, Matcher.quoteReplacement(Normalizer.normalize(forms.group(), Normalizer.Form.NFKC)));
    }
    return forms.appendTail(expanded).toString();
  }

  private static String removePunctuation(String text) {
    // U+0130 would lower-case to i and a combining dot.
    String lowercase = text.replace('\u0130', 'i').toLowerCase(Locale.ROOT);
    String unmarked = INNER_MARKS.matcher(APOSTROPHES.matcher(lowercase).replaceAll("'")).replaceAll("");
    return WORD_ENDS.matcher(unmarked).replaceAll(" ");
  }
}
