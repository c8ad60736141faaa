package org.tfrnnt;

import static org.tfrnnt.Manifest.BLANK;

import java.nio.FloatBuffer;
import java.util.Collections;
import java.util.List;

/** Greedy search: selects the most probable symbol at each step. It allocates only to emit a token. */
final class GreedySearch implements Search {
  private final Manifest manifest;
  private final Predictor predictor;
  private final Joiner joiner;
  private final Prediction prediction;
  private final AppendOnlyList<Emission> emissions = new AppendOnlyList<>(new Emission[0]);
  private long frameCount;
  private int lastSymbol = BLANK;

  GreedySearch(InferenceModel model) {
    manifest = model.manifest;
    predictor = new Predictor(model);
    joiner = new Joiner(model);
    prediction = predictor.createInitialPrediction();
  }

  @Override
  public void advance(FloatBuffer frames, int start, int end) {
    int batchStart = start;
    int batchEnd = start;
    for (int frame = start; frame < end; frame++, frameCount++) {
      for (int symbolCount = 0; symbolCount < manifest.maxSymbolsPerFrame; symbolCount++) {
        if (frame >= batchEnd) {
          batchStart = frame;
          batchEnd = scoreFrames(frames, frame, end);
        }
        if (!emitBestToken(frame - batchStart)) {
          break;
        }
        batchEnd = frame; // the prediction has changed
      }
    }
  }

  /**
   * Scores a batch of frames from {@code start}, and returns its end index. A blank does not change the
   * prediction, so the scores are valid until the next token.
   */
  private int scoreFrames(FloatBuffer frames, int start, int end) {
    int rowCount = Math.min(joiner.batchSize, end - start);
    for (int row = 0; row < rowCount; row++) {
      joiner.setRow(row, frames, start + row, prediction);
    }
    joiner.run();
    return start + rowCount;
  }

  /** Emits the most probable symbol of a joiner row. Returns false if it is a blank or a merged repeat. */
  private boolean emitBestToken(int row) {
    int symbol = joiner.findBestSymbol(row);
    boolean isRepeat = symbol == lastSymbol && manifest.topology.mergesRepeats();
    lastSymbol = symbol;
    if (symbol == BLANK || isRepeat) {
      return false;
    }
    emissions.add(new Emission(symbol, frameCount, joiner.computeLogProbabilities(row)));
    predictor.advancePrediction(prediction, symbol);
    return true;
  }

  @Override
  public List<Emission> getEmissions() {
    return emissions.getSnapshot();
  }

  @Override
  public List<Emission> getPending() {
    return Collections.emptyList();
  }

  @Override
  public long getCommittedFrames() {
    return frameCount;
  }

  @Override
  public void finish() {}
}
