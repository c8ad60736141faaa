package org.tensorflow.lite;

import com.sun.jna.Memory;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** A signature's input or output tensors, with the native buffers that LiteRT uses. */
final class SignatureTensors {
  private static final int ALIGNMENT = 64;
  private static final int TYPE_BYTES = 72; // size of LiteRtRankedTensorType; its field offsets follow
  private static final int RANK_OFFSET = 4;
  private static final int DIMENSIONS_OFFSET = 8;

  final String[] names;
  final ByteBuffer[] buffers;
  final long[] handles;
  private final int[][] shapes;

  SignatureTensors(Pointer signature, String direction) {
    String getterPrefix = "GetSignature" + direction;
    names = new String[(int) CApi.getCount("GetNumSignature" + direction + "s", signature)];
    buffers = new ByteBuffer[names.length];
    handles = new long[names.length];
    shapes = new int[names.length][];
    for (int index = 0; index < names.length; index++) {
      names[index] = CApi.callForResult(getterPrefix + "Name", signature, (long) index).getString(0);
      Pointer tensor = CApi.callForResult(getterPrefix + "TensorByIndex", signature, (long) index);
      Memory type = new Memory(TYPE_BYTES);
      CApi.call("GetRankedTensorType", tensor, type);
      int[] shape = type.getIntArray(DIMENSIONS_OFFSET, type.getByte(RANK_OFFSET) & 0x7f);
      // A dynamic dimension is -1 in the C API, and 1 in the Java API.
      shapes[index] = Arrays.stream(shape).map(Math::abs).toArray();
      type.write(DIMENSIONS_OFFSET, shapes[index], 0, shape.length);
      allocateBuffer(index, type);
    }
  }

  Tensor getTensor(String name) {
    return () -> shapes[Arrays.asList(names).indexOf(name)];
  }

  void close() {
    for (long handle : handles) {
      CApi.destroy("TensorBuffer", new Pointer(handle));
    }
  }

  private void allocateBuffer(int index, Pointer type) {
    int bytes = Arrays.stream(shapes[index]).reduce(4, Math::multiplyExact);
    // XNNPACK can read past the end of a tensor.
    ByteBuffer padded = ByteBuffer.allocateDirect(bytes + 4 * ALIGNMENT).alignedSlice(ALIGNMENT);
    buffers[index] = padded.slice(0, bytes);
    Pointer address = Native.getDirectBufferPointer(padded);
    handles[index] = Pointer.nativeValue(CApi.callForResult(
        "CreateTensorBufferFromHostMemory", type, address, (long) padded.capacity(), null));
  }
}
