package org.tfrnnt.dictation.core;

import java.io.Closeable;
import java.io.IOException;

/** An open source of 16 kHz mono samples. */
public interface Microphone extends Closeable {
  interface Opener {
    /** Starts recording. Throws {@code IOException} if the microphone is busy. */
    Microphone open() throws IOException;
  }

  /**
   * Blocks until samples arrive, and returns their count. Throws if the microphone is no longer available.
   */
  int read(short[] samples) throws IOException;

  @Override
  void close();
}
