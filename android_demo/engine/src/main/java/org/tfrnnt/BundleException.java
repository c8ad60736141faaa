package org.tfrnnt;

import java.io.IOException;

/** A bundle is corrupt, incomplete or of a newer format. The message names the file and the cause. */
public final class BundleException extends IOException {
  private static final long serialVersionUID = 1;

  BundleException(String message) {
    super(message);
  }

  BundleException(String message, Throwable cause) {
    super(message + " (" + cause.getMessage() + ")", cause);
  }
}
