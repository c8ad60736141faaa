package org.tfrnnt;

import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.logging.Logger;

/**
 * Contextual biasing: boosts the listed phrases by matching the characters of emitted tokens. A letter scores
 * the highest weight among the completed phrases that cover it. Streams can share an instance.
 */
final class Hotwords {
  /** Hotword matcher state for one hypothesis. */
  static final class HotwordState {
    /** The longest suffix of the text that is a prefix of a phrase, with its leading space. */
    final String suffix;
    /** For each letter of {@code suffix}, from the phrases completed so far. Never modified. */
    final double[] letterScores;
    /** The total for the letters before {@code suffix}. */
    final double earlierScore;

    HotwordState(String suffix, double[] letterScores, double earlierScore) {
      this.suffix = suffix;
      this.letterScores = letterScores;
      this.earlierScore = earlierScore;
    }
  }

  static final HotwordState START = new HotwordState(" ", new double[0], 0);
  private static final int MAX_PHRASE_COUNT = 20_000;
  private static final Logger LOG = Logger.getLogger("tf-rnnt");

  private final String[] spellings;
  /** Each phrase is between two spaces. */
  private final Map<String, Double> phraseWeights = new HashMap<>();
  private final Map<String, Double> prefixWeights = new HashMap<>();

  Hotwords(Collection<String> entries, String[] pieces, double defaultWeight) {
    if (entries.size() > MAX_PHRASE_COUNT) {
      throw new IllegalArgumentException(
          "expected at most " + MAX_PHRASE_COUNT + " hotwords, got " + entries.size());
    }
    spellings = new String[pieces.length];
    Set<Character> alphabet = collectCharacters(" ");
    for (int token = Manifest.BLANK + 1; token < pieces.length; token++) {
      spellings[token] = TextNormalizer.foldToken(pieces[token]);
      alphabet.addAll(collectCharacters(spellings[token]));
    }
    for (String entry : entries) {
      addHotword(new Hotword(entry, defaultWeight), alphabet);
    }
  }

  HotwordState advance(HotwordState previous, int token) {
    HotwordState match = previous;
    String spelling = spellings[token];
    for (int index = 0; index < spelling.length(); index = spelling.offsetByCodePoints(index, 1)) {
      match = advanceCharacter(match, spelling.substring(index, spelling.offsetByCodePoints(index, 1)));
    }
    return match;
  }

  /** Returns the bonus from complete phrases, as if the text ended here. */
  double getCommittedScore(HotwordState match) {
    double[] scores = applyWeights(match.suffix + " ", match.letterScores, phraseWeights);
    return match.earlierScore + sum(scores, scores.length);
  }

  /** Returns the bonus that also counts the letters of incomplete phrases. */
  double getOptimisticScore(HotwordState match) {
    double[] scores = applyWeights(match.suffix, match.letterScores, prefixWeights);
    return match.earlierScore + sum(scores, scores.length);
  }

  private HotwordState advanceCharacter(HotwordState match, String character) {
    String text = match.suffix + character;
    double[] scores;
    if (!character.equals(" ")) {
      scores = Arrays.copyOf(match.letterScores, match.letterScores.length + 1);
    } else if (match.suffix.endsWith(" ")) {
      return match;
    } else {
      scores = applyWeights(text, match.letterScores, phraseWeights);
    }
    int suffixStart = findSuffix(text, 0, prefixWeights);
    String suffix = suffixStart < 0 ? "" : text.substring(suffixStart);
    int start = scores.length - countLetters(suffix);
    return new HotwordState(
        suffix, Arrays.copyOfRange(scores, start, scores.length), match.earlierScore + sum(scores, start));
  }

  private void addHotword(Hotword hotword, Set<Character> alphabet) {
    String allWords = TextNormalizer.foldWords(hotword.phrase);
    String words = allWords;
    for (char symbol : TextNormalizer.SPOKEN_SYMBOLS.toCharArray()) {
      words = alphabet.contains(symbol) ? words : words.replace(symbol, ' ');
    }
    words = words.replaceAll(" +", " ").trim();
    if (!alphabet.containsAll(collectCharacters(words.isEmpty() ? allWords : words))) {
      LOG.warning("The model cannot spell this hotword: " + hotword.phrase);
    } else if (!words.isEmpty()) {
      if (!words.equals(allWords)) {
        LOG.warning("The model has no token for a symbol, and so matches " + hotword.phrase + " as " + words);
      }
      String phrase = " " + words + " ";
      putMaximum(phraseWeights, phrase, hotword.weight);
      for (int end = 1; end <= phrase.length(); end++) {
        putMaximum(prefixWeights, phrase.substring(0, end), hotword.weight);
      }
    }
  }

  private static void putMaximum(Map<String, Double> weights, String key, double weight) {
    Double previous = weights.get(key);
    weights.put(key, previous == null ? weight : Math.max(previous, weight));
  }

  /** Raises the scores of the letters of each suffix of {@code text} in {@code weights} to its weight. */
  private static double[] applyWeights(String text, double[] letterScores, Map<String, Double> weights) {
    double[] scores = letterScores.clone();
    for (int start = findSuffix(text, 0, weights); start >= 0; start = findSuffix(text, start + 1, weights)) {
      String suffix = text.substring(start);
      double weight = weights.get(suffix);
      for (int index = scores.length - countLetters(suffix); index < scores.length; index++) {
        scores[index] = Math.max(scores[index], weight);
      }
    }
    return scores;
  }

  /** Returns the first index from {@code fromIndex} whose suffix is a key of {@code weights}, or -1. */
  private static int findSuffix(String text, int fromIndex, Map<String, Double> weights) {
    int start = text.indexOf(' ', fromIndex);
    while (start >= 0 && !weights.containsKey(text.substring(start))) {
      start = text.indexOf(' ', start + 1);
    }
    return start;
  }

  private static double sum(double[] values, int count) {
    double total = 0;
    for (int index = 0; index < count; index++) {
      total += values[index];
    }
    return total;
  }

  private static int countLetters(String text) {
    String letters = text.replace(" ", "");
    return letters.codePointCount(0, letters.length());
  }

  private static Set<Character> collectCharacters(String text) {
    Set<Character> characters = new HashSet<>();
    for (char character : text.toCharArray()) {
      characters.add(character);
    }
    return characters;
  }
}
