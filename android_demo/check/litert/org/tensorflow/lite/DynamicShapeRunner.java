package org.tensorflow.lite;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.WritableByteChannel;
import java.util.Map;

/**
 * Runs a non-streaming encoder in the wheel's Python interpreter, because the C API does not return an output
 * whose shape a loop determines.
 */
final class DynamicShapeRunner {
  private static final String SCRIPT = String.join("\n",
      "import sys, numpy",
      "from ai_edge_litert.interpreter import Interpreter",
      "interpreter = Interpreter(model_content=sys.stdin.buffer.read(int(sys.argv[1])))",
      "shape = int(sys.argv[2]), int(sys.argv[3])",
      "samples = numpy.frombuffer(sys.stdin.buffer.read(4 * shape[0] * shape[1]), 'float32')",
      "inputs = {'samples': samples.reshape(shape)}",
      "if length := sys.stdin.buffer.read(): inputs['length'] = numpy.frombuffer(length, 'int32')",
      "sys.stdout.buffer.write(interpreter.get_signature_runner()(**inputs)['encoded'].tobytes())");

  private DynamicShapeRunner() {}

  static byte[] encode(ByteBuffer file, int[] shape, Map<String, Object> inputs) {
    ByteBuffer samples = (ByteBuffer) inputs.get("samples");
    ByteBuffer length = (ByteBuffer) inputs.getOrDefault("length", ByteBuffer.allocate(0));
    String[] command = {
      System.getenv("LITERT_PYTHON"), "-c", SCRIPT, "" + file.capacity(), "" + shape[0], "" + shape[1],
    };
    try {
      Process python = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
      try (WritableByteChannel input = Channels.newChannel(python.getOutputStream())) {
        input.write(file.duplicate().rewind());
        input.write(samples.duplicate().rewind());
        input.write(length.duplicate().rewind());
      }
      return python.getInputStream().readAllBytes();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }
}
