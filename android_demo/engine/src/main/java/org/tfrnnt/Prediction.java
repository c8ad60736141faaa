package org.tfrnnt;

/** The predictor's output and state after a token sequence. */
final class Prediction {
  final float[] values;
  final float[][] state;

  Prediction(float[] values, float[][] state) {
    this.values = values;
    this.state = state;
  }
}
