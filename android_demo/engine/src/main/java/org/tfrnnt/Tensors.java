package org.tfrnnt;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.HashMap;
import java.util.Map;

/** One stream's input or output buffers for one graph. They are zero-initialized and reused. */
final class Tensors {
  private static final int ELEMENT_BYTES = 4; // float32 and int32 alike

  /**
   * By tensor name, as LiteRT takes them. It bulk-copies a {@code ByteBuffer}, but not always a float view.
   */
  final Map<String, Object> buffers = new HashMap<>();
  private final String[] names;

  Tensors(Map<String, int[]> shapes) {
    names = shapes.keySet().toArray(new String[0]);
    for (String name : names) {
      int byteCount = ELEMENT_BYTES * countElements(shapes.get(name));
      buffers.put(name, ByteBuffer.allocateDirect(byteCount).order(ByteOrder.nativeOrder()));
    }
  }

  static int countElements(int[] shape) {
    int elementCount = 1;
    for (int dimension : shape) {
      elementCount *= dimension;
    }
    return elementCount;
  }

  static void readRow(FloatBuffer rows, int row, float[] destination) {
    rows.position(row * destination.length);
    rows.get(destination);
  }

  static void writeRow(FloatBuffer rows, int row, float[] source) {
    rows.position(row * source.length);
    rows.put(source);
  }

  ByteBuffer get(String name) {
    return (ByteBuffer) buffers.get(name);
  }

  /** Rewinds and returns the buffers, because LiteRT writes an output at its buffer's position. */
  Map<String, Object> rewindAll() {
    for (String name : names) {
      get(name).rewind();
    }
    return buffers;
  }

  void swapBuffer(String name, Tensors other, String otherName) {
    buffers.put(name, other.buffers.put(otherName, buffers.get(name)));
  }
}
