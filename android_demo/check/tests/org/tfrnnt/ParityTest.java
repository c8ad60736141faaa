package org.tfrnnt;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;
import static org.junit.Assume.assumeTrue;

import java.io.File;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/** Compares the engine with the Python runtime's results from {@code expected_results.py}. */
@RunWith(Parameterized.class)
public final class ParityTest {
  private final JSONObject testCase;

  public ParityTest(String name, JSONObject testCase) {
    this.testCase = testCase;
  }

  @Parameterized.Parameters(name = "{0}")
  public static List<Object[]> loadCases() throws Exception {
    JSONArray array = new JSONArray(Files.readString(Fixtures.EXPECTED_RESULTS.resolve("cases.json")));
    List<Object[]> cases = new ArrayList<>();
    for (int index = 0; index < array.length(); index++) {
      cases.add(new Object[] {array.getJSONObject(index).getString("name"), array.getJSONObject(index)});
    }
    return cases;
  }

  @Test
  public void matchesPythonForAnyBlockSize() throws Exception {
    JSONObject recordings = testCase.getJSONObject("recordings");
    assumeTrue("TF_RNNT_TEST_DATA does not name a test data directory", recordings.length() > 0);
    Set<Integer> distinctTokens = new HashSet<>();
    Random random = new Random(0);
    try (Recognizer recognizer = new Recognizer(new File(testCase.getString("bundle")), createOptions())) {
      for (String name : toStringList(recordings.names())) {
        JSONObject expected = recordings.getJSONObject(name);
        short[] samples = Fixtures.readAudio(name);
        JSONArray partials = expected.getJSONArray("partials");
        Result result = decodeInFixedBlocks(name, recognizer.stream(), samples, partials);
        assertResultEquals(name, expected, result);
        Result randomResult = decodeInRandomBlocks(recognizer.stream(), samples, random);
        assertResultEquals(name + ", random block sizes", expected, randomResult);
        distinctTokens.addAll(result.tokens());
      }
    }
    assertTrue("expected at least 10 distinct tokens, got " + distinctTokens, distinctTokens.size() >= 10);
  }

  private Result decodeInFixedBlocks(String name, Stream stream, short[] samples, JSONArray partials)
      throws JSONException {
    int blockSize = testCase.getInt("block_size");
    for (int start = 0; start < samples.length; start += blockSize) {
      int end = Math.min(start + blockSize, samples.length);
      Result partial = stream.accept(Arrays.copyOfRange(samples, start, end));
      assertEquals(
          name + " at sample " + start,
          toStringList(partials.getJSONArray(start / blockSize)),
          List.of("" + partial.newSegments().size(), partial.partial()));
    }
    return stream.finish();
  }

  /** Passes float samples in a reused buffer, in blocks from 0 samples to several seconds. */
  private static Result decodeInRandomBlocks(Stream stream, short[] samples, Random random) {
    float[] buffer = new float[1 << 17];
    int offset = 0;
    while (offset < samples.length) {
      int count = Math.min(random.nextInt(1 << random.nextInt(18)), samples.length - offset);
      for (int index = 0; index < count; index++) {
        buffer[index] = samples[offset++] / 32768f;
      }
      stream.accept(buffer, count);
    }
    return stream.finish();
  }

  private static void assertResultEquals(String name, JSONObject expected, Result result)
      throws JSONException {
    assertEquals(name, expected.getString("text"), result.text());
    assertEquals(name, toStringList(expected.getJSONArray("tokens")).toString(), result.tokens().toString());
    JSONArray words = expected.getJSONArray("words");
    assertEquals(name, formatTimestamps(words), result.words().toString());
    assertEquals(name, formatTimestamps(expected.getJSONArray("segments")), result.segments().toString());
    StringBuilder joined = new StringBuilder();
    for (Segment segment : result.segments()) {
      joined.append(segment.continuesWord ? "" : " ").append(segment.text);
    }
    assertEquals(name, expected.getString("text"), joined.toString().trim());
    int index = 0;
    for (Word word : result.words()) { // Python rounds confidences to three decimals
      assertEquals(name, words.getJSONArray(index++).getDouble(3), word.confidence, 0.00051);
    }
  }

  private Recognizer.Options createOptions() throws JSONException {
    JSONObject json = testCase.getJSONObject("options");
    Recognizer.Options options = new Recognizer.Options();
    if (json.has("beam")) {
      options.beam(json.getInt("beam"));
    }
    if (json.has("pause")) {
      options.pause(json.getDouble("pause"));
    }
    if (json.has("hotwords")) {
      options.hotwords(toStringList(json.getJSONArray("hotwords")));
      options.hotwordWeight(json.getDouble("hotword_weight"));
    }
    return options;
  }

  private static String formatTimestamps(JSONArray rows) throws JSONException {
    List<String> texts = new ArrayList<>();
    for (int index = 0; index < rows.length(); index++) {
      JSONArray row = rows.getJSONArray(index);
      texts.add(row.getString(0) + " " + row.getDouble(1) + " " + row.getDouble(2));
    }
    return texts.toString();
  }

  static List<String> toStringList(JSONArray array) throws JSONException {
    List<String> strings = new ArrayList<>();
    for (int index = 0; index < array.length(); index++) {
      strings.add(array.getString(index));
    }
    return strings;
  }
}
