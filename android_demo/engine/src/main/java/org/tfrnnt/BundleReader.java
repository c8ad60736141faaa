package org.tfrnnt;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;

/** Reads a bundle's files, and reports a missing or malformed one as {@link BundleException}. */
final class BundleReader {
  private static final int MAX_METADATA_BYTES = 1 << 22; // unlike graphs, text is copied to the heap

  private BundleReader() {}

  static ByteBuffer mapFile(BundleFiles files, String name) throws IOException {
    try {
      return files.map(name);
    } catch (FileNotFoundException error) {
      throw new BundleException("not a bundle: it lacks " + name);
    }
  }

  /** Decodes a UTF-8 file, without its byte order mark. */
  static String readText(BundleFiles files, String name) throws IOException {
    ByteBuffer bytes = mapFile(files, name);
    if (bytes.remaining() > MAX_METADATA_BYTES) {
      throw new BundleException(name + " is over 4 MB: " + bytes.remaining() + " bytes");
    }
    try {
      return StandardCharsets.UTF_8.newDecoder().decode(bytes).toString().replaceFirst("^\uFEFF", "");
    } catch (CharacterCodingException error) {
      throw new BundleException(name + " is not UTF-8", error);
    }
  }
}
