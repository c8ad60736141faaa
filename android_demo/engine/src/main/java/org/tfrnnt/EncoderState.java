package org.tfrnnt;

import java.nio.FloatBuffer;

/**
 * One stream's encoder state, initially zeros, with the buffers for one step's samples and frames.
 * {@link Encoder#encodeStep} updates it in place, so a step allocates no tensors.
 */
final class EncoderState {
  final Tensors inputs;
  final Tensors outputs;
  final FloatBuffer samples;
  final FloatBuffer frames;

  EncoderState(Graph graph) {
    inputs = new Tensors(graph.inputShapes);
    outputs = new Tensors(graph.outputShapes);
    samples = inputs.get("samples").asFloatBuffer();
    frames = outputs.get("encoded").asFloatBuffer();
  }
}
