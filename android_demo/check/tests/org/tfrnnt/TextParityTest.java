package org.tfrnnt;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.json.JSONArray;
import org.json.JSONObject;
import org.junit.Test;

/** Compares normalization, hotword parsing and hotword scores with {@code expected_text_results.py}. */
public final class TextParityTest {
  @Test
  public void textIsFoldedAsInPython() throws Exception {
    for (JSONObject expected : readCases("foldings")) {
      String text = expected.getString("text");
      assertEquals(text, expected.getString("token"), TextNormalizer.foldToken(text));
      assertEquals(text, expected.getString("words"), TextNormalizer.foldWords(text));
    }
  }

  @Test
  public void entriesAreParsedAsInPython() throws Exception {
    for (JSONObject expected : readCases("entries")) {
      String entry = expected.getString("entry");
      if (expected.has("phrase")) {
        Hotword hotword = new Hotword(entry, -1);
        assertEquals(entry, expected.getString("phrase"), hotword.phrase);
        assertEquals(entry, expected.optDouble("weight", -1), hotword.weight, 0);
      } else {
        assertThrows(entry, IllegalArgumentException.class, () -> new Hotword(entry, -1));
      }
    }
  }

  @Test
  public void overlappingPhrasesScoreAsInPython() throws Exception {
    Logger logger = Logger.getLogger("tf-rnnt");
    logger.setLevel(Level.OFF); // most lists have a symbol with no token
    for (JSONObject expected : readCases("scores")) {
      List<String> entries = ParityTest.toStringList(expected.getJSONArray("entries"));
      String[] pieces = ParityTest.toStringList(expected.getJSONArray("pieces")).toArray(new String[0]);
      Hotwords hotwords = new Hotwords(entries, pieces, 1);
      Hotwords.HotwordState match = Hotwords.START;
      for (int token = 1; token < pieces.length; token++) {
        match = hotwords.advance(match, token);
        JSONArray scores = expected.getJSONArray("scores").getJSONArray(token - 1);
        assertEquals(expected.toString(), scores.getDouble(0), hotwords.getCommittedScore(match), 1e-9);
        assertEquals(expected.toString(), scores.getDouble(1), hotwords.getOptimisticScore(match), 1e-9);
      }
    }
    logger.setLevel(null);
  }

  private static List<JSONObject> readCases(String name) throws Exception {
    JSONArray array = new JSONArray(Files.readString(Fixtures.EXPECTED_RESULTS.resolve(name + ".json")));
    assertTrue(array.length() > 0);
    List<JSONObject> cases = new ArrayList<>();
    for (int index = 0; index < array.length(); index++) {
      cases.add(array.getJSONObject(index));
    }
    return cases;
  }
}
