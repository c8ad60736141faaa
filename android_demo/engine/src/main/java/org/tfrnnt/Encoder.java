package org.tfrnnt;

import java.nio.FloatBuffer;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;

/** Runs the encoder graph. The caller owns the {@link EncoderState}, so streams can share an encoder. */
final class Encoder {
  private final Graph graph;
  private final Manifest manifest;
  private final int width;
  private final String[] stateOutputNames;

  Encoder(Graph graph, Manifest manifest, int width) {
    this.graph = graph;
    this.manifest = manifest;
    this.width = width;
    stateOutputNames = manifest.encoderState.keySet().toArray(new String[0]);
  }

  EncoderState createState() {
    return new EncoderState(graph);
  }

  /**
   * Encodes {@code stepSamples} samples with a streaming encoder, and advances {@code state}. Returns frames
   * {@code [T, width]}, in a buffer that the next step overwrites.
   */
  FloatBuffer encodeStep(float[] samples, EncoderState state) {
    Tensors.writeRow(state.samples, 0, samples);
    graph.run(state.inputs.rewindAll(), state.outputs.rewindAll());
    for (String name : stateOutputNames) { // swapping buffers avoids copying megabytes of state
      state.outputs.swapBuffer(name, state.inputs, manifest.encoderState.get(name));
    }
    return state.frames;
  }

  /**
   * Encodes the first {@code paddedLength} samples with a non-streaming encoder. The first {@code length} of
   * them are audio, and the remainder is zero padding. Returns frames {@code [T, width]}.
   */
  FloatBuffer encodeUtterance(float[] samples, int length, int paddedLength) {
    int[] samplesShape = {1, paddedLength};
    int[] encodedShape = {paddedLength / manifest.frameSamples, width};
    Map<String, int[]> inputShapes = new HashMap<>(graph.inputShapes);
    inputShapes.put("samples", samplesShape);
    Tensors inputs = new Tensors(inputShapes);
    Tensors outputs = new Tensors(Collections.singletonMap("encoded", encodedShape));
    inputs.get("samples").asFloatBuffer().put(samples, 0, paddedLength);
    if (manifest.takesLength) {
      inputs.get("length").putInt(0, length);
    }
    FloatBuffer frames = outputs.get("encoded").asFloatBuffer();
    graph.resizeAndRun(samplesShape, inputs.buffers, outputs.buffers);
    return frames;
  }
}
