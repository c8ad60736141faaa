package org.tfrnnt;

import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipInputStream;

/** Extracts a zipped bundle, since a compressed file cannot be memory-mapped. */
public final class BundleZip {
  private static final List<String> METADATA_FILES =
      Arrays.asList(Manifest.FILE_NAME, Manifest.TOKENS_FILE_NAME);
  private static final long MAX_TOTAL_BYTES = Integer.MAX_VALUE;
  private static final int BUFFER_BYTES = 1 << 16;

  private final File directory;
  /** By entry name. Graphs can precede the manifest that lists them, so every candidate is extracted. */
  private final Map<String, File> temporaryFiles = new HashMap<>();
  private final Set<String> duplicateNames = new HashSet<>();
  private long totalBytes;

  private BundleZip(File directory) {
    this.directory = directory;
  }

  /**
   * Extracts {@code manifest.json}, {@code tokens.txt} and the graphs that the manifest lists into an
   * existing {@code directory}, and closes {@code zipped}. Other entries are ignored.
   */
  public static void unpack(InputStream zipped, File directory) throws IOException {
    BundleZip extractor = new BundleZip(directory);
    try {
      extractor.extractCandidates(zipped);
      for (String name : METADATA_FILES) {
        extractor.commitFile(name);
      }
      for (String name : Manifest.read(BundleFiles.fromDirectory(directory)).graphFileNames) {
        extractor.commitFile(name);
      }
    } finally {
      for (File file : extractor.temporaryFiles.values()) {
        file.delete();
      }
    }
  }

  private void extractCandidates(InputStream zipped) throws IOException {
    try (ZipInputStream zip = new ZipInputStream(new BufferedInputStream(zipped, BUFFER_BYTES))) {
      for (ZipEntry entry = zip.getNextEntry(); entry != null; entry = zip.getNextEntry()) {
        // The files can be at the root or in a directory, and some Windows tools write backslashes.
        String name = new File(entry.getName().replace('\\', '/')).getName();
        boolean isCandidate =
            METADATA_FILES.contains(name) || Manifest.GRAPH_FILE_NAME.matcher(name).matches();
        checkTotalSize(totalBytes + entry.getSize()); // fails early if the entry declares its size
        copyEntry(zip, isCandidate && !entry.isDirectory() ? createTemporaryFile(name) : null);
      }
    } catch (ZipException | EOFException | IllegalArgumentException error) {
      throw new BundleException("the zip is damaged or truncated", error);
    }
    if (temporaryFiles.isEmpty()) {
      throw new BundleException("not a zip of a bundle");
    }
  }

  /** Returns null for a duplicate name, which is an error only if the bundle needs that file. */
  private File createTemporaryFile(String name) throws IOException {
    if (temporaryFiles.containsKey(name)) {
      duplicateNames.add(name);
      return null;
    }
    temporaryFiles.put(name, File.createTempFile("entry", ".tmp", directory));
    return temporaryFiles.get(name);
  }

  /** Reads an entry to its end, and writes it to {@code destination} unless that is null. */
  private void copyEntry(InputStream entry, File destination) throws IOException {
    byte[] buffer = new byte[BUFFER_BYTES];
    try (FileOutputStream output = destination == null ? null : new FileOutputStream(destination)) {
      for (int count = entry.read(buffer); count >= 0; count = entry.read(buffer)) {
        totalBytes += count;
        checkTotalSize(totalBytes);
        if (output != null) {
          output.write(buffer, 0, count);
        }
      }
      if (output != null) {
        output.getFD().sync();
      }
    }
  }

  /** Renames the temporary file of the entry {@code name} to that name. */
  private void commitFile(String name) throws IOException {
    File file = temporaryFiles.get(name);
    if (file == null) {
      throw new BundleException("not a bundle: it lacks " + name);
    }
    if (duplicateNames.contains(name)) {
      throw new BundleException("the zip contains more than one " + name);
    }
    if (!file.renameTo(new File(directory, name))) {
      throw new IOException("cannot rename " + file + " to " + name);
    }
  }

  private static void checkTotalSize(long byteCount) throws BundleException {
    if (byteCount > MAX_TOTAL_BYTES) {
      throw new BundleException("the zip contains more than 2 GB");
    }
  }
}
