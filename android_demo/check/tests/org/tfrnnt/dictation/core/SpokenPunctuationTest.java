package org.tfrnnt.dictation.core;

import static org.junit.Assert.assertEquals;

import java.util.List;
import java.util.Random;
import org.junit.Test;

public final class SpokenPunctuationTest {
  @Test
  public void formatsKnownCases() {
    String[][] cases = {
      {"", "", ""},
      {"", "yes comma i do full stop really question mark", "Yes, I do. Really?"},
      {"", "dear ann comma new line i'm late new paragraph bye", "Dear ann,\nI'm late\n\nBye"},
      {"Done.", "next one", " Next one"},
      {"Done. ", "next", "Next"},
      {"Done\n  ", "next", "Next"},
      {"Half", "way Comma there", " way, there"},
      {"A", "new full question commas", " new full question commas"},
      {"", "élan period ǆep", "Élan. ǅep"},
      {"", "a period of time on the new line period", "A period of time on the new line."},
      {"It hurts my", "colon full stop", " colon."},
      {"", "trial literal period period too literal", "Trial period. Too literal"},
    };
    for (String[] testCase : cases) {
      assertEquals(testCase[2], SpokenPunctuation.formatSuffix(testCase[0], testCase[1]));
    }
  }

  @Test
  public void joinsWordSplitByPause() {
    assertEquals("One fifty, two", SpokenPunctuation.continueWord("One fi", "fty comma two"));
    assertEquals("One fifty", SpokenPunctuation.continueWord("One fi", "fty"));
    assertEquals("Typed. Fty", SpokenPunctuation.continueWord("Typed.", "fty"));
  }

  @Test
  public void outputIsIndependentOfSegmentation() {
    List<String> phrases = List.of("one", "i", "comma", "full stop", "new line", "question mark", "the");
    Random random = new Random(0);
    for (int iteration = 0; iteration < 200; iteration++) {
      List<String> sequence = random.ints(8, 0, phrases.size()).mapToObj(phrases::get).toList();
      String text = "";
      for (String phrase : sequence) {
        text += SpokenPunctuation.formatSuffix(text, phrase);
      }
      assertEquals(SpokenPunctuation.formatSuffix("", String.join(" ", sequence)), text);
    }
  }
}
