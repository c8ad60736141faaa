package org.tfrnnt;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** A trie of the beam's token sequences. It caches their predictions and hotword scores. */
final class PrefixTree {
  /** The node of the committed tokens. */
  Prefix root;
  private final Predictor predictor;
  private final Hotwords hotwords;

  /** {@code hotwords} can be null. */
  PrefixTree(InferenceModel model, Hotwords hotwords) {
    this.hotwords = hotwords;
    predictor = new Predictor(model);
    root = new Prefix(Manifest.BLANK, predictor.createZeroPrediction(), Hotwords.START, hotwords);
  }

  Prefix getChild(Prefix prefix, int token) {
    Prefix child = prefix.children.get(token);
    if (child == null) {
      Hotwords.HotwordState match = hotwords == null ? prefix.match : hotwords.advance(prefix.match, token);
      child = new Prefix(token, prefix.prediction, match, hotwords);
      prefix.children.put(token, child);
    }
    return child;
  }

  /** Runs the predictor, in batches, for the prefixes that have no prediction yet. */
  void computePredictions(List<Hypothesis> hypotheses) {
    List<Prefix> unpredicted = new ArrayList<>();
    for (Hypothesis hypothesis : hypotheses) {
      if (!hypothesis.prefix.isPredicted) {
        hypothesis.prefix.isPredicted = true;
        unpredicted.add(hypothesis.prefix);
      }
    }
    for (int start = 0; start < unpredicted.size(); start += predictor.batchSize) {
      int end = Math.min(start + predictor.batchSize, unpredicted.size());
      List<Prefix> batch = unpredicted.subList(start, end);
      for (int row = 0; row < batch.size(); row++) {
        predictor.setRow(row, batch.get(row).prediction, batch.get(row).token);
      }
      predictor.run();
      for (int row = 0; row < batch.size(); row++) {
        batch.get(row).prediction = predictor.createZeroPrediction();
        predictor.readRow(row, batch.get(row).prediction);
      }
    }
  }

  /** Removes the branches that no hypothesis uses, which would otherwise grow without bound in noise. */
  void pruneBranches(List<Hypothesis> beam) {
    Set<Prefix> retained = new HashSet<>();
    for (Hypothesis hypothesis : beam) {
      Prefix prefix = root;
      retained.add(prefix);
      for (Emission emission : hypothesis.pending) {
        prefix = getChild(prefix, emission.token);
        retained.add(prefix);
      }
    }
    for (Prefix prefix : retained) {
      prefix.children.values().retainAll(retained);
    }
  }
}
