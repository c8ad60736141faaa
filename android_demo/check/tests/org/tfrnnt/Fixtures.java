package org.tfrnnt;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** The bundles and audio that {@code check.sh} prepares. */
public final class Fixtures {
  public static final File AN4 = new File(System.getProperty("an4"));
  public static final File BUNDLES = new File(System.getProperty("bundles"));
  static final Path EXPECTED_RESULTS = Path.of(System.getProperty("expected"));

  private Fixtures() {}

  public static short[] readAudio(String name) throws IOException {
    byte[] bytes = Files.readAllBytes(EXPECTED_RESULTS.resolve(name + ".pcm"));
    short[] samples = new short[bytes.length / 2];
    ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).asShortBuffer().get(samples);
    return samples;
  }

  public static Map<String, byte[]> readFiles(File bundle) throws IOException {
    Map<String, byte[]> files = new TreeMap<>();
    for (File file : bundle.listFiles()) {
      files.put(file.getName(), Files.readAllBytes(file.toPath()));
    }
    return files;
  }

  public static byte[] createZip(String prefix, Map<String, byte[]> files) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ZipOutputStream zip = new ZipOutputStream(bytes)) {
      zip.setLevel(1);
      for (Map.Entry<String, byte[]> file : files.entrySet()) {
        zip.putNextEntry(new ZipEntry(prefix + file.getKey()));
        zip.write(file.getValue());
      }
    }
    return bytes.toByteArray();
  }
}
