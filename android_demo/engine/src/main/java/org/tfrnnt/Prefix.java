package org.tfrnnt;

import java.util.HashMap;
import java.util.Map;

/** A node of the {@link PrefixTree}. All alignments of one token sequence share it. */
final class Prefix {
  final int token;
  final Hotwords.HotwordState match;
  /** The bonus from complete hotwords. */
  final double committedBonus;
  /** The bonus that also counts a partial hotword match. */
  final double optimisticBonus;
  final Map<Integer, Prefix> children = new HashMap<>();
  /** The parent's prediction until {@code isPredicted}, and then the prediction after {@code token}. */
  Prediction prediction;
  boolean isPredicted;

  Prefix(int token, Prediction parentPrediction, Hotwords.HotwordState match, Hotwords hotwords) {
    this.token = token;
    this.match = match;
    prediction = parentPrediction;
    committedBonus = hotwords == null ? 0 : hotwords.getCommittedScore(match);
    optimisticBonus = hotwords == null ? 0 : hotwords.getOptimisticScore(match);
  }
}
