package org.tfrnnt;

import static org.tfrnnt.Manifest.BLANK;

import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * Frame-synchronous beam search, with the hypotheses of each frame scored as one batch.
 *
 * <p>As in Python, ties are broken by creation order: blanks before tokens, then by index in the beam, then
 * by descending token probability, then by token id.
 */
final class BeamSearch implements Search {
  private static final double PRUNING_MARGIN = 8; // in log-probability, for tokens and hypotheses
  // Expanded even in a smaller beam, so that a hotword bonus can promote them.
  private static final int MIN_CANDIDATE_COUNT = 8;
  // Older emissions are committed; otherwise hypotheses that differ only in old tokens would fill the beam.
  private static final double COMMIT_SECONDS = 2;
  private static final int TREE_PRUNING_INTERVAL = 256; // frames
  private static final double SUPPRESSION_THRESHOLD = Math.log(0.5);
  private static final long NO_SPEECH_FRAME = Long.MIN_VALUE / 2;

  private final InferenceModel model;
  private final Joiner joiner;
  private final PrefixTree tree;
  private final int beamSize;
  private final long pauseFrames;
  private final long commitAge;
  private final AppendOnlyList<Emission> emissions = new AppendOnlyList<>(new Emission[0]);
  /** The best hypothesis is first. */
  private List<Hypothesis> beam;
  private long frame;
  private long committedFrames;
  private long lastCommittedSpeech = NO_SPEECH_FRAME;

  BeamSearch(InferenceModel model, int beamSize, Hotwords hotwords, double pauseSeconds) {
    this.model = model;
    this.beamSize = beamSize;
    joiner = new Joiner(model);
    tree = new PrefixTree(model, hotwords);
    pauseFrames = model.manifest.countFrames(pauseSeconds);
    commitAge = model.manifest.countFrames(COMMIT_SECONDS);
    beam = Collections.singletonList(new Hypothesis(0, tree.root, Collections.emptyList(), BLANK));
  }

  @Override
  public void advance(FloatBuffer frames, int start, int end) {
    for (int index = start; index < end; index++) {
      beam = pruneBeam(decodeFrame(frames, index));
      frame++;
      long endpointFrame = getLastSpeechFrame(beam.get(0).pending) + pauseFrames;
      if (committedFrames <= endpointFrame && endpointFrame < frame) {
        commitTokens(findBestPaused(), frame);
      } else if (frame - commitAge > committedFrames) {
        commitTokens(beam.get(0), frame - commitAge);
      }
      if (frame % TREE_PRUNING_INTERVAL == 0) {
        tree.pruneBranches(beam);
      }
    }
  }

  @Override
  public List<Emission> getEmissions() {
    return emissions.getSnapshot();
  }

  @Override
  public List<Emission> getPending() {
    return beam.get(0).pending;
  }

  @Override
  public long getCommittedFrames() {
    return committedFrames;
  }

  @Override
  public void finish() {
    Hypothesis best = rankBeam().get(0);
    beam = Collections.singletonList(best);
    commitTokens(best, frame + 1);
  }

  /** Expands the beam one symbol at a time, until every hypothesis has consumed the frame. */
  private List<Hypothesis> decodeFrame(FloatBuffer frames, int frameIndex) {
    List<Hypothesis> advanced = new ArrayList<>();
    List<Hypothesis> active = beam;
    for (int symbolCount = 0; !active.isEmpty(); symbolCount++) {
      List<Hypothesis> extended = new ArrayList<>();
      tree.computePredictions(active);
      for (int index = 0; index < active.size(); index++) {
        Hypothesis hypothesis = active.get(index);
        if (index % joiner.batchSize == 0) {
          int batchEnd = Math.min(index + joiner.batchSize, active.size());
          runJoiner(frames, frameIndex, active.subList(index, batchEnd));
        }
        double[] scores = joiner.computeLogProbabilities(index % joiner.batchSize);
        hypothesis.withBlank(scores[BLANK]).mergeInto(advanced);
        if (symbolCount < model.manifest.maxSymbolsPerFrame) {
          expandHypothesis(hypothesis, scores, extended);
        }
      }
      if (model.manifest.topology.labelTakesFrame() || extended.isEmpty()) {
        for (Hypothesis hypothesis : extended) { // the token has consumed the frame
          hypothesis.mergeInto(advanced);
        }
        break;
      }
      extended.addAll(0, advanced); // expand only the hypotheses that survive pruning
      active = pruneBeam(extended);
      active.removeAll(advanced);
    }
    return advanced;
  }

  private void runJoiner(FloatBuffer frames, int frameIndex, List<Hypothesis> batch) {
    for (int row = 0; row < batch.size(); row++) {
      joiner.setRow(row, frames, frameIndex, batch.get(row).prefix.prediction);
    }
    joiner.run();
  }

  /** Appends to {@code extended} one extension of {@code hypothesis} for each of its most probable tokens. */
  private void expandHypothesis(Hypothesis hypothesis, double[] scores, List<Hypothesis> extended) {
    if (shouldSuppressEmission(hypothesis, scores[BLANK])) {
      return;
    }
    List<Integer> tokens = new ArrayList<>();
    for (int token = BLANK + 1; token < scores.length; token++) {
      if (scores[token] >= -PRUNING_MARGIN) {
        tokens.add(token);
      }
    }
    Collections.sort(tokens, (left, right) -> Double.compare(scores[right], scores[left]));
    for (int token : takeFirst(Math.max(beamSize, MIN_CANDIDATE_COUNT), tokens)) {
      Prefix prefix = hypothesis.prefix;
      List<Emission> pending = hypothesis.pending;
      if (token != hypothesis.repeatToken) {
        prefix = tree.getChild(prefix, token);
        pending = new ArrayList<>(pending);
        pending.add(new Emission(token, frame, scores));
      }
      int repeatToken = model.manifest.topology.mergesRepeats() ? token : BLANK;
      extended.add(new Hypothesis(hypothesis.score + scores[token], prefix, pending, repeatToken));
    }
  }

  /**
   * After a pause, emissions are suppressed while blank has a probability of at least 0.5. Otherwise the
   * small token probabilities in noise would accumulate into words.
   */
  private boolean shouldSuppressEmission(Hypothesis hypothesis, double blankScore) {
    return blankScore >= SUPPRESSION_THRESHOLD && hasPaused(hypothesis);
  }

  /** Selects the next beam. A partial hotword match can keep a hypothesis, but cannot rank it first. */
  private List<Hypothesis> pruneBeam(List<Hypothesis> hypotheses) {
    Hypothesis best = Collections.min(hypotheses, BeamSearch::compareCommittedScores);
    double minScore = best.getCommittedScore() - PRUNING_MARGIN;
    List<Hypothesis> retained = new ArrayList<>();
    for (Hypothesis hypothesis : hypotheses) {
      if (hypothesis != best && hypothesis.getOptimisticScore() >= minScore) {
        retained.add(hypothesis);
      }
    }
    Collections.sort(retained, BeamSearch::compareOptimisticScores);
    retained.add(0, best);
    return new ArrayList<>(takeFirst(beamSize, retained));
  }

  /** Returns the beam's distinct token sequences, best first, as scored at the end of the audio. */
  private List<Hypothesis> rankBeam() {
    List<Hypothesis> merged = new ArrayList<>();
    for (Hypothesis hypothesis : beam) {
      hypothesis.withBlank(0).mergeInto(merged);
    }
    Collections.sort(merged, BeamSearch::compareCommittedScores);
    return merged;
  }

  private Hypothesis findBestPaused() {
    for (Hypothesis hypothesis : rankBeam()) {
      if (hasPaused(hypothesis)) {
        return hypothesis;
      }
    }
    return beam.get(0);
  }

  private boolean hasPaused(Hypothesis hypothesis) {
    return getLastSpeechFrame(hypothesis.pending) + pauseFrames < frame;
  }

  private long getLastSpeechFrame(List<Emission> pending) {
    for (int index = pending.size() - 1; index >= 0; index--) {
      if (model.isSpeech(pending.get(index))) {
        return pending.get(index).frame;
      }
    }
    return lastCommittedSpeech;
  }

  /**
   * Commits the emissions of {@code best} before {@code endFrame}, and drops the hypotheses that differ.
   */
  private void commitTokens(Hypothesis best, long endFrame) {
    committedFrames = endFrame;
    boolean hasTokenToCommit = false;
    for (Hypothesis hypothesis : beam) {
      hasTokenToCommit |= isEmittedBefore(endFrame, hypothesis, 0);
    }
    if (!hasTokenToCommit) {
      return;
    }
    int count = 0;
    for (; isEmittedBefore(endFrame, best, count); count++) {
      emissions.add(best.pending.get(count));
      tree.root = tree.getChild(tree.root, best.pending.get(count).token);
    }
    lastCommittedSpeech = getLastSpeechFrame(best.pending.subList(0, count));
    List<Hypothesis> survivors = new ArrayList<>();
    for (Hypothesis hypothesis : beam) {
      // A hypothesis can have more tokens than best, unless they are older than commitAge.
      boolean hasStaleToken = isEmittedBefore(frame - commitAge, hypothesis, count);
      if (hypothesis.sharesPendingTokens(best, hasStaleToken ? count + 1 : count)) {
        List<Emission> remaining = new ArrayList<>();
        for (Emission emission : hypothesis.pending.subList(count, hypothesis.pending.size())) {
          long emissionFrame = Math.max(emission.frame, endFrame);
          remaining.add(new Emission(emission.token, emissionFrame, emission.confidence));
        }
        survivors.add(new Hypothesis(hypothesis.score, hypothesis.prefix, remaining, hypothesis.repeatToken));
      }
    }
    beam = pruneBeam(survivors);
  }

  private static boolean isEmittedBefore(long frame, Hypothesis hypothesis, int index) {
    return index < hypothesis.pending.size() && hypothesis.pending.get(index).frame < frame;
  }

  private static int compareCommittedScores(Hypothesis left, Hypothesis right) {
    return Double.compare(right.getCommittedScore(), left.getCommittedScore());
  }

  private static int compareOptimisticScores(Hypothesis left, Hypothesis right) {
    return Double.compare(right.getOptimisticScore(), left.getOptimisticScore());
  }

  private static <T> List<T> takeFirst(int count, List<T> items) {
    return items.subList(0, Math.min(count, items.size()));
  }
}
