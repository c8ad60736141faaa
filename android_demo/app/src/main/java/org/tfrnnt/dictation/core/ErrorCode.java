package org.tfrnnt.dictation.core;

/** The errors that are reported to the user. */
public enum ErrorCode {
  NO_PERMISSION, MICROPHONE_BUSY, QUEUE_OVERFLOW, RECOGNITION_FAILED, INVALID_MODEL, INVALID_ZIP
}
