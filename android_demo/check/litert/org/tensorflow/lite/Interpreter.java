package org.tensorflow.lite;

import com.sun.jna.Native;
import com.sun.jna.Pointer;
import java.nio.ByteBuffer;
import java.util.Map;

/**
 * A desktop substitute for the subset of LiteRT's Java {@code Interpreter} that the engine uses, with the
 * same kernels. Like the original, it copies every input and output, requires inputs of the exact size, and
 * writes an output at its buffer's position. It supports only a file's first signature.
 */
public final class Interpreter implements AutoCloseable {
  public static final class Options {
    private int threadCount = 1;

    public Options setNumThreads(int count) {
      threadCount = count;
      return this;
    }
  }

  private final ByteBuffer file; // referenced so that it stays mapped
  private final Pointer model;
  private final Pointer compiled;
  private final String signatureKey;
  private final SignatureTensors inputs;
  private final SignatureTensors outputs;
  private String resizedName;
  private int[] resizedShape;
  private boolean closed;

  public Interpreter(ByteBuffer file, Options options) {
    this.file = file;
    Pointer address = Native.getDirectBufferPointer(file);
    model = CApi.callForResult("CreateModelFromBuffer", CApi.ENVIRONMENT, address, (long) file.capacity());
    Pointer settings = CApi.createCpuOptions(options.threadCount);
    compiled = CApi.callForResult("CreateCompiledModel", CApi.ENVIRONMENT, model, settings);
    CApi.destroy("Options", settings);
    Pointer signature = CApi.callForResult("GetModelSignature", model, 0L);
    signatureKey = CApi.callForResult("GetSignatureKey", signature).getString(0);
    inputs = new SignatureTensors(signature, "Input");
    outputs = new SignatureTensors(signature, "Output");
  }

  public String[] getSignatureInputs(String signature) {
    checkSignature(signature);
    return inputs.names.clone();
  }

  public String[] getSignatureOutputs(String signature) {
    checkSignature(signature);
    return outputs.names.clone();
  }

  public Tensor getInputTensorFromSignature(String name, String signature) {
    checkSignature(signature);
    return inputs.getTensor(name);
  }

  public Tensor getOutputTensorFromSignature(String name, String signature) {
    checkSignature(signature);
    return outputs.getTensor(name);
  }

  public Tensor getInputTensor(int index) {
    return getInputTensorFromSignature(inputs.names[index], signatureKey);
  }

  public void resizeInput(int index, int[] shape) {
    checkSignature(signatureKey);
    resizedName = inputs.names[index];
    resizedShape = shape.clone();
  }

  public void runSignature(
      Map<String, Object> inputBuffers, Map<String, Object> outputBuffers, String signature) {
    checkSignature(signature);
    if (resizedShape != null) {
      if (!resizedName.equals("samples")) {
        throw new IllegalArgumentException("only samples can be resized, not " + resizedName);
      }
      byte[] encoded = DynamicShapeRunner.encode(file, resizedShape, inputBuffers);
      ((ByteBuffer) outputBuffers.get("encoded")).put(encoded);
      return;
    }
    for (int index = 0; index < inputs.names.length; index++) {
      ByteBuffer input = (ByteBuffer) inputBuffers.get(inputs.names[index]);
      if (input.capacity() != inputs.buffers[index].capacity()) {
        throw new IllegalArgumentException(inputs.names[index] + " has " + input.capacity()
            + " bytes, expected " + inputs.buffers[index].capacity());
      }
      inputs.buffers[index].put(0, input, 0, input.capacity());
    }
    CApi.checkStatus("RunCompiledModel", CApi.LiteRtRunCompiledModel(
        Pointer.nativeValue(compiled), 0, inputs.names.length, inputs.handles,
        outputs.names.length, outputs.handles));
    for (int index = 0; index < outputs.names.length; index++) {
      ((ByteBuffer) outputBuffers.get(outputs.names[index])).put(outputs.buffers[index].rewind());
    }
  }

  @Override
  public void close() {
    if (!closed) {
      closed = true;
      CApi.destroy("CompiledModel", compiled);
      inputs.close();
      outputs.close();
      CApi.destroy("Model", model);
    }
  }

  private void checkSignature(String signature) {
    if (closed) {
      throw new IllegalStateException("The Interpreter has already been closed.");
    }
    if (!signatureKey.equals(signature)) {
      throw new IllegalArgumentException("Signature " + signature + " not found.");
    }
  }
}
