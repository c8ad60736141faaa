package org.tfrnnt;

import java.nio.FloatBuffer;

/** One stream's joiner buffers. Set up to {@code batchSize} rows, call {@link #run}, and read the rows. */
final class Joiner {
  final int batchSize;
  private final Graph graph;
  private final Tensors inputs;
  private final Tensors outputs;
  private final FloatBuffer encoded;
  private final FloatBuffer predicted;
  private final FloatBuffer batchLogits;
  private final float[] frame;
  private final float[] logits;
  private final double[] scores;

  Joiner(InferenceModel model) {
    graph = model.joiner;
    inputs = new Tensors(graph.inputShapes);
    outputs = new Tensors(graph.outputShapes);
    encoded = inputs.get("encoded").asFloatBuffer();
    predicted = inputs.get("predicted").asFloatBuffer();
    batchLogits = outputs.get("logits").asFloatBuffer();
    batchSize = encoded.capacity() / model.width;
    frame = new float[model.width];
    logits = new float[model.pieces.length];
    scores = new double[logits.length];
  }

  void setRow(int row, FloatBuffer frames, int frameIndex, Prediction prediction) {
    Tensors.readRow(frames, frameIndex, frame);
    Tensors.writeRow(encoded, row, frame);
    Tensors.writeRow(predicted, row, prediction.values);
  }

  void run() {
    graph.run(inputs.rewindAll(), outputs.rewindAll());
  }

  int findBestSymbol(int row) {
    Tensors.readRow(batchLogits, row, logits);
    int best = 0;
    for (int symbol = 1; symbol < logits.length; symbol++) {
      if (logits[symbol] > logits[best]) {
        best = symbol;
      }
    }
    return best;
  }

  /**
   * Returns a row's log-softmax, in an array that the next call overwrites. It uses double precision so that
   * platform-specific rounding does not change the ranking of hypotheses.
   */
  double[] computeLogProbabilities(int row) {
    int best = findBestSymbol(row);
    double maxLogit = logits[best];
    double sum = 0;
    for (float logit : logits) {
      sum += Math.exp(logit - maxLogit);
    }
    double logSum = Math.log(sum);
    for (int symbol = 0; symbol < logits.length; symbol++) {
      scores[symbol] = logits[symbol] - maxLogit - logSum;
    }
    return scores;
  }
}
