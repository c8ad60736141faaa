package org.tfrnnt;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;

/** The source of a bundle's files, such as a directory or an app's assets. */
public interface BundleFiles {
  /** Maps one file into memory, or throws {@code FileNotFoundException}. */
  ByteBuffer map(String name) throws IOException;

  /** Returns the files of the bundle in {@code directory}. */
  static BundleFiles fromDirectory(File directory) {
    return name -> {
      try (FileInputStream stream = new FileInputStream(new File(directory, name))) {
        FileChannel file = stream.getChannel();
        if (file.size() > Integer.MAX_VALUE) {
          throw new BundleException(name + " is over 2 GB, which Java cannot map");
        }
        return file.map(FileChannel.MapMode.READ_ONLY, 0, file.size());
      }
    };
  }
}
