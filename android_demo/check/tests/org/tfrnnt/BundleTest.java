package org.tfrnnt;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

public final class BundleTest {
  @Rule public final TemporaryFolder temporaryDirectory = new TemporaryFolder();
  private final Map<String, byte[]> an4 = Fixtures.readFiles(Fixtures.AN4);
  private final String text = transcribe(Fixtures.AN4);

  public BundleTest() throws IOException {}

  @Test
  public void graphsAreMemoryMapped() throws IOException {
    File directory = unpackZip(Fixtures.createZip("", an4));
    Recognizer recognizer = new Recognizer(directory, new Recognizer.Options());
    System.gc();
    assertTrue(Files.readString(Path.of("/proc/self/maps")).contains(directory + "/encoder.tflite"));
    recognizer.close();
  }

  @Test
  public void unpacksZipsWithAnyPrefixAndExtraEntries() throws IOException {
    an4.put("__MACOSX/._tokens.txt", new byte[9]);
    an4.put("notes.txt", new byte[9]);
    an4.put("unlisted.tflite", new byte[9]);
    an4.put("other/unlisted.tflite", new byte[9]);
    for (String prefix : new String[] {"", "my model/", "windows\\", "../../"}) {
      File directory = unpackZip(Fixtures.createZip(prefix, an4));
      assertEquals(5, directory.list().length);
      assertEquals(text, transcribe(directory));
    }
  }

  @Test
  public void unpacksZipWrittenByPython() throws IOException {
    byte[] zip = Files.readAllBytes(Fixtures.EXPECTED_RESULTS.resolve("an4.zip"));
    assertEquals(text, transcribe(unpackZip(zip)));
  }

  @Test
  public void acceptsByteOrderMarkAndTrailingWhitespace() throws IOException {
    for (String name : new String[] {"tokens.txt", "manifest.json"}) {
      String saved = "\uFEFF" + new String(an4.get(name), UTF_8) + "\n";
      an4.put(name, saved.replace("\n", " \r\n").getBytes(UTF_8));
    }
    assertEquals(text, transcribe(unpackZip(Fixtures.createZip("", an4))));
  }

  @Test
  public void rejectsInvalidZips() throws IOException {
    byte[] zip = Fixtures.createZip("", an4);
    assertRejected("not a zip", new byte[0]);
    assertRejected("not a zip", an4.get("tokens.txt"));
    assertRejected("damaged or truncated", Arrays.copyOf(zip, zip.length / 2));
    Random random = new Random(0);
    for (int iteration = 0; iteration < 10; iteration++) {
      byte[] corrupted = zip.clone();
      corrupted[100 + random.nextInt(zip.length / 2)] ^= 0x10;
      assertRejected("damaged or truncated", corrupted);
    }
    assertRejectedWithFile("more than one manifest.json", "other/manifest.json", an4.get("manifest.json"));
  }

  @Test
  public void errorNamesMissingOrCorruptFile() throws IOException {
    for (String name : an4.keySet()) {
      assertRejectedWithFile("lacks " + name, name, null);
      assertRejectedWithFile(name, name, new byte[0]);
      assertRejectedWithFile(name, name, Arrays.copyOf(an4.get(name), an4.get(name).length / 2));
    }
    assertRejectedWithFile("tokens.txt is not UTF-8", "tokens.txt", "a\nb".getBytes(UTF_16));
    assertRejectedWithFile("tokens.txt is over 4 MB", "tokens.txt", new byte[5 << 20]);
    assertRejectedWithFile("manifest.json", "manifest.json", "[".repeat(1 << 20).getBytes(UTF_8));
    assertRejectedWithFile("predictor.tflite does not have", "predictor.tflite", an4.get("joiner.tflite"));
  }

  @Test
  public void errorNamesInvalidManifestField() throws IOException {
    String[][] changes = {
      {"\"format_version\": 1", "\"format_version\": 3", "format version is 3"},
      {"\"rnnt\"", "\"tdt\"", "unknown topology tdt"},
      {"16000", "8000", "sample_rate"},
      {"\"frame_samples\": 640", "\"frame_samples\": 0", "frame_samples"},
      {"\"tail_samples\"", "\"tail\"", "tail_samples"},
      {"5120", "2560", "step_samples"},
      {"next_keys_0", "next_keys", "encoder.tflite does not have"},
      {"\"streaming\"", "\"takes_length\": true, \"streaming\"", "takes_length requires streaming"},
    };
    for (String[] change : changes) {
      String manifest = new String(an4.get("manifest.json"), UTF_8).replace(change[0], change[1]);
      assertRejectedWithFile(change[2], "manifest.json", manifest.getBytes(UTF_8));
    }
  }

  @Test
  public void fourthGraphIsExtractedAndRequired() throws Exception {
    setManifestField(an4, "graphs", new JSONArray(List.of("encoder", "predictor", "joiner", "decoder_2")));
    assertRejected("lacks decoder_2.tflite", Fixtures.createZip("", an4));
    an4.put("decoder_2.tflite", an4.get("joiner.tflite")); // precedes the manifest in the zip
    assertRejectedWithFile("more than one decoder_2.tflite", "other/decoder_2.tflite", new byte[9]);

    File directory = unpackZip(Fixtures.createZip("model/", an4));
    assertEquals(an4.keySet(), Fixtures.readFiles(directory).keySet());
    assertArrayEquals(an4.get("decoder_2.tflite"), Fixtures.readFiles(directory).get("decoder_2.tflite"));
    assertEquals(text, transcribe(directory));
    assertTrue(new File(directory, "decoder_2.tflite").delete());
    BundleException error = assertThrows(BundleException.class, () -> transcribe(directory));
    assertEquals("not a bundle: it lacks decoder_2.tflite", error.getMessage());
  }

  @Test
  public void unlistedGraphDoesNotReplaceExistingFile() throws IOException {
    File directory = temporaryDirectory.newFolder();
    Path existing = Files.writeString(directory.toPath().resolve("unlisted.tflite"), "existing");
    an4.put("unlisted.tflite", new byte[9]);
    BundleZip.unpack(new ByteArrayInputStream(Fixtures.createZip("", an4)), directory);
    assertEquals("existing", Files.readString(existing));
  }

  @Test
  public void rejectsInvalidGraphNames() throws Exception {
    for (Object name : List.of("../decoder", "a/b", "a\\b", "a.b", "", "2nd", "decoder\n", "\u00e9", true)) {
      setManifestField(an4, "graphs", new JSONArray(List.of("encoder", "predictor", "joiner", name)));
      assertRejected("must be an ASCII identifier", Fixtures.createZip("", an4));
    }
    setManifestField(an4, "graphs", new JSONArray(List.of("encoder", "predictor", "joiner", "joiner")));
    assertRejected("graphs lists joiner more than once", Fixtures.createZip("", an4));
    setManifestField(an4, "graphs", new JSONArray(List.of("encoder", "joiner")));
    assertRejected("graphs must include predictor", Fixtures.createZip("", an4));
  }

  @Test
  public void takesLengthMustMatchEncoderInputs() throws Exception {
    for (String name : List.of("takes_length", "bidirectional")) {
      Map<String, byte[]> files = Fixtures.readFiles(new File(Fixtures.BUNDLES, name));
      setManifestField(files, "takes_length", name.equals("bidirectional"));
      assertRejected("[length, samples]", Fixtures.createZip("", files));
    }
  }

  private static void setManifestField(Map<String, byte[]> files, String key, Object value)
      throws JSONException {
    JSONObject manifest = new JSONObject(new String(files.get("manifest.json"), UTF_8));
    files.put("manifest.json", manifest.put(key, value).toString().getBytes(UTF_8));
  }

  private void assertRejectedWithFile(String message, String name, byte[] content) throws IOException {
    Map<String, byte[]> files = new HashMap<>(an4);
    files.compute(name, (key, old) -> content);
    assertRejected(message, Fixtures.createZip("", files));
  }

  private void assertRejected(String message, byte[] zip) {
    String actual =
        assertThrows(message, BundleException.class, () -> transcribe(unpackZip(zip))).getMessage();
    assertTrue(actual + " should contain " + message, actual.contains(message));
  }

  private File unpackZip(byte[] zip) throws IOException {
    File directory = temporaryDirectory.newFolder();
    BundleZip.unpack(new ByteArrayInputStream(zip), directory);
    return directory;
  }

  private static String transcribe(File bundle) throws IOException {
    try (Recognizer recognizer = new Recognizer(bundle, new Recognizer.Options())) {
      return recognizer.transcribe(Fixtures.readAudio("speech")).text();
    }
  }
}
