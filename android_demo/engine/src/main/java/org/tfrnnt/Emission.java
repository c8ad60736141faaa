package org.tfrnnt;

/** A token that a search has emitted, with its frame index and confidence. */
final class Emission {
  final int token;
  final long frame;
  final double confidence;

  Emission(int token, long frame, double confidence) {
    this.token = token;
    this.frame = frame;
    this.confidence = confidence;
  }

  /**
   * The confidence is the token's probability given a non-blank symbol, because the blank probability mainly
   * reflects uncertainty about timing.
   */
  Emission(int token, long frame, double[] logProbabilities) {
    this(token, frame, computeConfidence(logProbabilities[token], logProbabilities[Manifest.BLANK]));
  }

  private static double computeConfidence(double tokenLogProbability, double blankLogProbability) {
    double probability = Math.exp(tokenLogProbability);
    return probability / Math.max(Math.max(1 - Math.exp(blankLogProbability), probability), 1e-300);
  }
}
