package org.tfrnnt;

import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.util.Map;

/** One stream's predictor buffers. Set up to {@code batchSize} rows, call {@link #run}, and read the rows. */
final class Predictor {
  final int batchSize;
  private final InferenceModel model;
  private final Tensors inputs;
  private final Tensors outputs;
  private final IntBuffer tokens;
  private final FloatBuffer predicted;
  private final FloatBuffer[] state;
  private final FloatBuffer[] nextState;

  Predictor(InferenceModel model) {
    this.model = model;
    inputs = new Tensors(model.predictor.inputShapes);
    outputs = new Tensors(model.predictor.outputShapes);
    tokens = inputs.get("tokens").asIntBuffer();
    predicted = outputs.get("predicted").asFloatBuffer();
    batchSize = tokens.capacity();
    state = new FloatBuffer[model.manifest.predictorState.size()];
    nextState = new FloatBuffer[state.length];
    int index = 0;
    for (Map.Entry<String, String> pair : model.manifest.predictorState.entrySet()) {
      state[index] = inputs.get(pair.getValue()).asFloatBuffer();
      nextState[index++] = outputs.get(pair.getKey()).asFloatBuffer();
    }
  }

  Prediction createZeroPrediction() {
    float[][] zeroState = new float[state.length][];
    for (int index = 0; index < zeroState.length; index++) {
      zeroState[index] = new float[state[index].capacity() / batchSize];
    }
    return new Prediction(new float[model.width], zeroState);
  }

  /** Returns the prediction for the empty sequence: the input is blank, and the state is zeros. */
  Prediction createInitialPrediction() {
    Prediction initial = createZeroPrediction();
    advancePrediction(initial, Manifest.BLANK);
    return initial;
  }

  /** Advances {@code prediction} by {@code token}, in place. */
  void advancePrediction(Prediction prediction, int token) {
    setRow(0, prediction, token);
    run();
    readRow(0, prediction);
  }

  void setRow(int row, Prediction previous, int token) {
    tokens.put(row, token);
    for (int index = 0; index < state.length; index++) {
      Tensors.writeRow(state[index], row, previous.state[index]);
    }
  }

  /** Runs the batch. Rows are independent, so unset rows can contain any values. */
  void run() {
    model.predictor.run(inputs.rewindAll(), outputs.rewindAll());
  }

  void readRow(int row, Prediction result) {
    Tensors.readRow(predicted, row, result.values);
    for (int index = 0; index < state.length; index++) {
      Tensors.readRow(nextState[index], row, result.state[index]);
    }
  }
}
