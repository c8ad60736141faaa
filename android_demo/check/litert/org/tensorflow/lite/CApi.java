package org.tensorflow.lite;

import com.sun.jna.Memory;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import java.util.Arrays;

/** Calls into {@code libLiteRt.so} from the ai-edge-litert wheel, whose version {@code tools.sh} pins. */
final class CApi {
  private static final NativeLibrary LIBRARY = NativeLibrary.getInstance(System.getenv("LITERT_LIBRARY"));
  static final Pointer ENVIRONMENT;

  static {
    Native.register(LIBRARY);
    Memory logOption = new Memory(24); // a LiteRtEnvOption
    logOption.setLong(0, 25); // tag: minimum log severity
    logOption.setLong(8, 2); // value type: integer
    logOption.setLong(16, 3); // value: error
    ENVIRONMENT = callForResult("CreateEnvironment", 1, logOption);
  }

  private CApi() {}

  /** Uses JNA direct mapping, so that inference does not allocate. */
  static native int LiteRtRunCompiledModel(
      long model, long signature, long inputCount, long[] inputs, long outputCount, long[] outputs);

  static void call(String name, Object... arguments) {
    checkStatus(name, LIBRARY.getFunction("LiteRt" + name).invokeInt(arguments));
  }

  static void checkStatus(String name, int status) {
    if (status != 0) {
      throw new IllegalArgumentException("LiteRt" + name + " returned status " + status);
    }
  }

  /** Calls a function that returns a handle, a string or a count through its last argument. */
  static Pointer callForResult(String name, Object... arguments) {
    Pointer[] result = {null};
    Object[] allArguments = Arrays.copyOf(arguments, arguments.length + 1);
    allArguments[arguments.length] = result;
    call(name, allArguments);
    return result[0];
  }

  static long getCount(String name, Pointer owner) {
    return Pointer.nativeValue(callForResult(name, owner));
  }

  static void destroy(String type, Pointer handle) {
    LIBRARY.getFunction("LiteRtDestroy" + type).invokeVoid(new Object[] {handle});
  }

  static Pointer createCpuOptions(int threadCount) {
    String settings = "num_threads = " + threadCount + "\n";
    Pointer payload = new Pointer(Native.malloc(settings.length() + 1));
    payload.setString(0, settings);
    Pointer free = NativeLibrary.getProcess().getFunction("free");
    Pointer options = callForResult("CreateOptions");
    call("SetOptionsHardwareAccelerators", options, 1);
    call("AddOpaqueOptions", options, callForResult("CreateOpaqueOptions", "xnnpack", payload, free));
    return options;
  }
}
