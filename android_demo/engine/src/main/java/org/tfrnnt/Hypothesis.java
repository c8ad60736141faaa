package org.tfrnnt;

import static org.tfrnnt.Manifest.BLANK;

import java.util.List;

/** A token sequence in the beam, with its score and its pending emissions. */
final class Hypothesis {
  /** The model's log-probability, without the hotword bonus. */
  final double score;
  final Prefix prefix;
  /** The emissions that are not yet committed. The list is never modified. */
  final List<Emission> pending;
  /**
   * If the topology merges repeats, the token of the previous frame, which a repeat continues; else blank.
   */
  final int repeatToken;

  Hypothesis(double score, Prefix prefix, List<Emission> pending, int repeatToken) {
    this.score = score;
    this.prefix = prefix;
    this.pending = pending;
    this.repeatToken = repeatToken;
  }

  double getCommittedScore() {
    return score + prefix.committedBonus;
  }

  double getOptimisticScore() {
    return score + prefix.optimisticBonus;
  }

  /** Returns this hypothesis followed by a blank with the given log-probability. */
  Hypothesis withBlank(double logProbability) {
    return new Hypothesis(score + logProbability, prefix, pending, BLANK);
  }

  /**
   * Adds this to {@code merged}. Equal sequences sum their probabilities, and keep the timestamps of the more
   * probable alignment.
   */
  void mergeInto(List<Hypothesis> merged) {
    for (int index = 0; index < merged.size(); index++) {
      Hypothesis existing = merged.get(index);
      if (existing.prefix == prefix && existing.repeatToken == repeatToken) {
        Hypothesis better = existing.score >= score ? existing : this;
        double sum = better.score + Math.log1p(Math.exp(Math.min(existing.score, score) - better.score));
        merged.set(index, new Hypothesis(sum, prefix, better.pending, repeatToken));
        return;
      }
    }
    merged.add(this);
  }

  /** Returns whether both hypotheses have the same first {@code count} pending tokens. */
  boolean sharesPendingTokens(Hypothesis other, int count) {
    if (pending.size() < count || other.pending.size() < count) {
      return false;
    }
    for (int index = 0; index < count; index++) {
      if (pending.get(index).token != other.pending.get(index).token) {
        return false;
      }
    }
    return true;
  }
}
