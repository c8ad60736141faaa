package org.tfrnnt;

import java.util.Locale;

/**
 * The arcs that leave a lattice node, each as the number of frames that it takes. A blank arc takes one
 * frame. Mirrors the topologies of {@code tf_rnnt/alignment/topology.py} that a bundle can have.
 */
enum Topology {
  RNNT(0, null),
  MONOTONIC(1, null),
  CTC(1, 1);

  /** For the arc that emits the next label. */
  private final int labelFrames;
  /** For the arc that continues the last label, or null if there is no such arc. */
  private final Integer repeatFrames;

  Topology(int labelFrames, Integer repeatFrames) {
    this.labelFrames = labelFrames;
    this.repeatFrames = repeatFrames;
  }

  /** Returns the topology with this name in a manifest, or null. */
  static Topology fromName(String name) {
    for (Topology topology : values()) {
      if (topology.toString().equals(name)) {
        return topology;
      }
    }
    return null;
  }

  /** If false, only a blank advances time, and a frame can have several labels. */
  boolean labelTakesFrame() {
    return labelFrames > 0;
  }

  /** If true, consecutive equal labels are one label, unless a blank separates them. */
  boolean mergesRepeats() {
    return repeatFrames != null;
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
