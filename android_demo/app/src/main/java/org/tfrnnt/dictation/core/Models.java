package org.tfrnnt.dictation.core;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import org.tfrnnt.BundleFiles;
import org.tfrnnt.BundleZip;
import org.tfrnnt.Recognizer;

/**
 * Stores and loads the current model: the built-in one, or one imported from a zip. Not thread-safe.
 *
 * <p>An imported bundle is stored in a directory named {@code SEQUENCE_NUMBER NAME}, and the highest number
 * is current. The directory gets that name only after a successful test run, so the previous model survives
 * an invalid zip or a crash.
 */
public final class Models {
  private static final Recognizer.Options OPTIONS = new Recognizer.Options();
  private static final int MAX_NAME_LENGTH = 50;

  private final BundleFiles builtInFiles;
  private final String builtInName;
  private final File rootDirectory;
  private Recognizer recognizer;

  public Models(BundleFiles builtInFiles, String builtInName, File rootDirectory) {
    this.builtInFiles = builtInFiles;
    this.builtInName = builtInName;
    this.rootDirectory = rootDirectory;
  }

  String getName() {
    File imported = findImportedDirectory();
    return imported == null ? builtInName : imported.getName().split(" ", 2)[1];
  }

  /** Returns the current model's recognizer, which is loaded lazily. */
  Recognizer getRecognizer() throws IOException {
    if (recognizer == null) {
      File imported = findImportedDirectory();
      BundleFiles files = imported == null ? builtInFiles : BundleFiles.fromDirectory(imported);
      recognizer = new Recognizer(files, OPTIONS);
    }
    return recognizer;
  }

  void importModel(InputStream zip, String fileName) throws IOException {
    File stagingDirectory = new File(rootDirectory, "staging");
    String name = fileName.replaceFirst("(?i)\\.zip$", "").replaceAll("[/\\p{Cntrl}]", " ");
    name = name.substring(0, Math.min(name.length(), MAX_NAME_LENGTH));
    try {
      deleteAllExcept(findImportedDirectory());
      if (!stagingDirectory.mkdirs()) {
        throw new IOException("cannot create the directory " + stagingDirectory);
      }
      BundleZip.unpack(zip, stagingDirectory);
      unloadModel(); // two models can exceed the memory; the previous one is reloaded on demand
      int sequenceNumber = getSequenceNumber(findImportedDirectory()) + 1;
      validateAndInstall(stagingDirectory, new File(rootDirectory, sequenceNumber + " " + name));
    } finally {
      deleteAllExcept(findImportedDirectory());
    }
  }

  void useBuiltInModel() {
    unloadModel();
    deleteAllExcept(null);
  }

  private void validateAndInstall(File stagingDirectory, File directory) throws IOException {
    Recognizer candidate = new Recognizer(BundleFiles.fromDirectory(stagingDirectory), OPTIONS);
    try {
      candidate.transcribe(new short[1]);
      if (!stagingDirectory.renameTo(directory)) {
        throw new IOException("cannot rename " + stagingDirectory + " to " + directory);
      }
      recognizer = candidate;
    } catch (RuntimeException error) {
      throw new IOException("the model loads, but does not run (" + error + ")", error);
    } finally {
      if (recognizer != candidate) {
        candidate.close();
      }
    }
  }

  private void unloadModel() {
    if (recognizer != null) {
      recognizer.close();
      recognizer = null;
    }
  }

  private File findImportedDirectory() {
    File newest = null;
    for (File directory : listChildren(rootDirectory)) {
      if (getSequenceNumber(directory) > getSequenceNumber(newest)) {
        newest = directory;
      }
    }
    return newest;
  }

  private static int getSequenceNumber(File directory) {
    String prefix = directory == null ? "" : directory.getName().split(" ", 2)[0];
    return prefix.matches("\\d+") ? Integer.parseInt(prefix) : 0;
  }

  private void deleteAllExcept(File retained) {
    for (File directory : listChildren(rootDirectory)) {
      if (!directory.equals(retained)) {
        for (File file : listChildren(directory)) {
          file.delete();
        }
        directory.delete();
      }
    }
  }

  private static File[] listChildren(File directory) {
    File[] children = directory.listFiles();
    return children == null ? new File[0] : children;
  }
}
