package org.tfrnnt;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** A loaded and validated bundle. It has no per-stream state, so streams can share it. */
final class InferenceModel implements AutoCloseable {
  /** Prefix of each word's first token. As a token by itself, it can be emitted at any time in a pause. */
  static final String WORD_START = "\u2581";

  final Manifest manifest;
  final String[] pieces;
  final Encoder encoder;
  final Graph predictor;
  final Graph joiner;
  /** The size of an encoder frame, and of a predictor output. */
  final int width;
  private final List<Graph> loadedGraphs = new ArrayList<>();

  InferenceModel(BundleFiles files, int threads) throws IOException {
    manifest = Manifest.read(files);
    pieces = BundleReader.readText(files, Manifest.TOKENS_FILE_NAME).trim().split("\r\n?|\n");
    for (int token = 0; token < pieces.length; token++) {
      pieces[token] = pieces[token].trim(); // tokens contain no spaces, but a text editor can add them
    }
    for (String name : manifest.graphFileNames) { // every graph must exist, but only three are loaded
      BundleReader.mapFile(files, name);
    }
    try {
      Graph encoderGraph = loadGraph(files, "encoder.tflite", threads);
      // The predictor and the joiner are too small to benefit from more threads.
      predictor = loadGraph(files, "predictor.tflite", 1);
      joiner = loadGraph(files, "joiner.tflite", 1);
      checkEncoderSignature(encoderGraph);
      checkSignature(predictor, manifest.predictorState, "predicted", "tokens");
      checkSignature(joiner, Collections.emptyMap(), "logits", "encoded", "predicted");
      width = getLastDimension(joiner.inputShapes.get("encoded"));
      checkOutputWidth(encoderGraph, "encoded");
      checkOutputWidth(predictor, "predicted");
      checkVocabularySize();
      encoder = new Encoder(encoderGraph, manifest, width);
    } catch (IOException error) {
      close();
      throw error;
    }
  }

  boolean startsWord(Emission emission) {
    return pieces[emission.token].startsWith(WORD_START);
  }

  boolean isSpeech(Emission emission) {
    return !pieces[emission.token].equals(WORD_START);
  }

  @Override
  public void close() {
    for (Graph graph : loadedGraphs) {
      graph.close();
    }
  }

  private Graph loadGraph(BundleFiles files, String name, int threads) throws IOException {
    Graph graph = new Graph(name, BundleReader.mapFile(files, name), threads);
    loadedGraphs.add(graph);
    return graph;
  }

  private void checkEncoderSignature(Graph graph) throws BundleException {
    if (manifest.takesLength) {
      checkSignature(graph, manifest.encoderState, "encoded", "samples", "length");
      checkInputShape(graph, "length", "takes_length", 1);
    } else {
      checkSignature(graph, manifest.encoderState, "encoded", "samples");
    }
    if (manifest.streaming) {
      checkInputShape(graph, "samples", "step_samples", 1, manifest.stepSamples);
    }
  }

  private void checkOutputWidth(Graph graph, String output) throws BundleException {
    int outputWidth = getLastDimension(graph.outputShapes.get(output));
    if (outputWidth != width) {
      throw new BundleException(
          "joiner input width " + width + " does not match " + graph.fileName + " width " + outputWidth);
    }
  }

  private void checkVocabularySize() throws BundleException {
    int logitCount = getLastDimension(joiner.outputShapes.get("logits"));
    if (logitCount != pieces.length) {
      throw new BundleException(
          "tokens.txt lists " + pieces.length + " tokens, but the joiner has " + logitCount + " logits");
    }
  }

  private static void checkInputShape(Graph graph, String input, String manifestKey, int... expectedShape)
      throws BundleException {
    int[] shape = graph.inputShapes.get(input);
    if (!Arrays.equals(shape, expectedShape)) {
      throw new BundleException(graph.fileName + " input " + input + " has shape " + Arrays.toString(shape)
          + ", but the manifest's " + manifestKey + " requires " + Arrays.toString(expectedShape));
    }
  }

  private static void checkSignature(Graph graph, Map<String, String> state, String output, String... inputs)
      throws BundleException {
    Set<String> expectedInputs = new TreeSet<>(state.values());
    Set<String> expectedOutputs = new TreeSet<>(state.keySet());
    expectedInputs.addAll(Arrays.asList(inputs));
    expectedOutputs.add(output);
    Set<String> actualInputs = new TreeSet<>(graph.inputShapes.keySet());
    Set<String> actualOutputs = new TreeSet<>(graph.outputShapes.keySet());
    if (!expectedInputs.equals(actualInputs) || !expectedOutputs.equals(actualOutputs)) {
      throw new BundleException(
          graph.fileName + " does not have the inputs and outputs that the manifest names: expected "
          + expectedInputs + " -> " + expectedOutputs + ", got " + actualInputs + " -> " + actualOutputs);
    }
    for (Map.Entry<String, String> pair : state.entrySet()) {
      checkInputShape(graph, pair.getValue(), pair.getKey(), graph.outputShapes.get(pair.getKey()));
    }
  }

  private static int getLastDimension(int[] shape) {
    return shape.length == 0 ? 0 : shape[shape.length - 1];
  }
}
