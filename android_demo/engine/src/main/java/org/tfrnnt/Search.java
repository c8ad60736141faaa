package org.tfrnnt;

import java.util.List;

/**
 * An incremental search over encoder frames. Its best hypothesis is the committed emissions followed by the
 * pending ones.
 */
interface Search extends FrameStream.Sink {
  List<Emission> getEmissions();

  List<Emission> getPending();

  /** Returns the index of the first frame at which an emission can still be added. */
  long getCommittedFrames();

  /** Commits the best hypothesis at the end of the audio. */
  void finish();
}
