package org.tfrnnt;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.tensorflow.lite.Interpreter;

/** One {@code .tflite} file. This is the only class that calls LiteRT. Thread-safe. */
final class Graph implements AutoCloseable {
  private static final String SIGNATURE = "serving_default";

  final String fileName;
  /** Shapes by tensor name, because the converter reorders tensors. A dynamic dimension is reported as 1. */
  final Map<String, int[]> inputShapes = new HashMap<>();
  final Map<String, int[]> outputShapes = new HashMap<>();
  private final Interpreter interpreter;

  Graph(String fileName, ByteBuffer file, int threads) throws BundleException {
    this.fileName = fileName;
    try {
      interpreter = new Interpreter(file, new Interpreter.Options().setNumThreads(threads));
    } catch (IllegalArgumentException | IllegalStateException error) {
      throw new BundleException(fileName + " cannot be loaded", error);
    }
    try {
      for (String name : interpreter.getSignatureInputs(SIGNATURE)) {
        inputShapes.put(name, interpreter.getInputTensorFromSignature(name, SIGNATURE).shape());
      }
      for (String name : interpreter.getSignatureOutputs(SIGNATURE)) {
        outputShapes.put(name, interpreter.getOutputTensorFromSignature(name, SIGNATURE).shape());
      }
    } catch (IllegalArgumentException error) {
      interpreter.close();
      throw new BundleException(fileName + " has no signature " + SIGNATURE, error);
    }
  }

  synchronized void run(Map<String, Object> inputs, Map<String, Object> outputs) {
    interpreter.runSignature(inputs, outputs, SIGNATURE);
  }

  /**
   * Resizes the one input that has the rank of {@code shape}, and runs the graph. The rank identifies it
   * because LiteRT resizes by input index, whose order can differ from the signature's.
   */
  synchronized void resizeAndRun(int[] shape, Map<String, Object> inputs, Map<String, Object> outputs) {
    int index = 0;
    while (interpreter.getInputTensor(index).shape().length != shape.length) {
      index++;
    }
    interpreter.resizeInput(index, shape);
    run(inputs, outputs);
  }

  @Override
  public synchronized void close() {
    interpreter.close();
  }
}
