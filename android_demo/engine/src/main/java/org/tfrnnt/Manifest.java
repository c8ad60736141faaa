package org.tfrnnt;

import java.io.IOException;
import java.util.Arrays;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;

/** A bundle's {@code manifest.json}. {@code export/README.md} describes each field. */
final class Manifest {
  static final int BLANK = 0;
  static final String FILE_NAME = "manifest.json";
  static final String TOKENS_FILE_NAME = "tokens.txt";
  /** A graph's name is an identifier, so its file name cannot be a path. */
  static final Pattern GRAPH_FILE_NAME = Pattern.compile("[A-Za-z_][A-Za-z0-9_]*\\.tflite");
  private static final List<String> REQUIRED_GRAPHS = Arrays.asList("encoder", "predictor", "joiner");
  private static final int MAX_FORMAT_VERSION = 2;
  private static final int MAX_SAMPLES = 60 * Recognizer.SAMPLE_RATE;

  /** {@code NAME.tflite} for each name in {@code graphs}. */
  final Set<String> graphFileNames;
  final boolean streaming;
  /** Whether the non-streaming encoder has the input {@code length}: the sample count before the tail. */
  final boolean takesLength;
  final Topology topology;
  final int stepSamples;
  final int frameSamples;
  final int tailSamples;
  final int lookAheadFrames;
  final int maxSymbolsPerFrame;
  /** Maps the name of each state output to the name of the input that receives it at the next step. */
  final Map<String, String> encoderState;
  final Map<String, String> predictorState;

  private Manifest(JSONObject json) throws JSONException {
    int version = getInteger(json, "format_version", 0, Integer.MAX_VALUE);
    if (version > MAX_FORMAT_VERSION) {
      throw new JSONException(
          "its format version is " + version + ", and this engine reads up to " + MAX_FORMAT_VERSION);
    }
    requireValue(json, "sample_rate", Recognizer.SAMPLE_RATE);
    requireValue(json, "blank", BLANK);
    graphFileNames = parseGraphFileNames(
        json.has("graphs") ? json.getJSONArray("graphs") : new JSONArray(REQUIRED_GRAPHS));
    streaming = json.getBoolean("streaming");
    takesLength = json.has("takes_length") && json.getBoolean("takes_length");
    if (takesLength && streaming) {
      throw new JSONException("takes_length requires streaming to be false");
    }
    topology = Topology.fromName(json.getString("topology"));
    if (topology == null) {
      throw new JSONException("unknown topology " + json.getString("topology") + ": expected one of "
          + Arrays.toString(Topology.values()));
    }
    stepSamples = getInteger(json, "step_samples", 1, MAX_SAMPLES);
    frameSamples = getInteger(json, "frame_samples", 1, MAX_SAMPLES);
    tailSamples = getInteger(json, "tail_samples", 1, MAX_SAMPLES);
    lookAheadFrames = json.has("look_ahead_frames") ? getInteger(json, "look_ahead_frames", 0, 10_000) : 0;
    maxSymbolsPerFrame = getInteger(json, "max_symbols_per_frame", 1, 100);
    encoderState = parseStateNames(json.getJSONObject("encoder_state"));
    predictorState = parseStateNames(json.getJSONObject("predictor_state"));
  }

  static Manifest read(BundleFiles files) throws IOException {
    String text = BundleReader.readText(files, FILE_NAME);
    try {
      return new Manifest(new JSONObject(text));
    } catch (JSONException | StackOverflowError error) {
      throw new BundleException(FILE_NAME + " cannot be read", error);
    }
  }

  long countFrames(double seconds) {
    return Math.round(seconds * Recognizer.SAMPLE_RATE) / frameSamples;
  }

  private static int getInteger(JSONObject json, String key, int min, int max) throws JSONException {
    Object value = json.get(key);
    if (!(value instanceof Integer) || (int) value < min || (int) value > max) {
      throw new JSONException(key + " must be an integer from " + min + " to " + max + ", got " + value);
    }
    return (int) value;
  }

  private static void requireValue(JSONObject json, String key, int expected) throws JSONException {
    if (json.optInt(key, expected) != expected) {
      throw new JSONException(key + " must be " + expected + ", got " + json.get(key));
    }
  }

  private static Set<String> parseGraphFileNames(JSONArray names) throws JSONException {
    Set<String> fileNames = new LinkedHashSet<>();
    for (int index = 0; index < names.length(); index++) {
      Object name = names.get(index);
      if (!(name instanceof String) || !GRAPH_FILE_NAME.matcher(name + ".tflite").matches()) {
        throw new JSONException("each name in graphs must be an ASCII identifier, got '" + name + "'");
      }
      if (!fileNames.add(name + ".tflite")) {
        throw new JSONException("graphs lists " + name + " more than once");
      }
    }
    for (String name : REQUIRED_GRAPHS) {
      if (!fileNames.contains(name + ".tflite")) {
        throw new JSONException("graphs must include " + name + ", got " + names);
      }
    }
    return fileNames;
  }

  private static Map<String, String> parseStateNames(JSONObject json) throws JSONException {
    Map<String, String> names = new TreeMap<>();
    for (Iterator<String> keys = json.keys(); keys.hasNext();) {
      String key = keys.next();
      names.put(key, json.getString(key));
    }
    return names;
  }
}
