package org.tfrnnt.dictation;

import android.annotation.SuppressLint;
import android.media.AudioFormat;
import android.media.AudioRecord;
import android.media.MediaRecorder;
import java.io.IOException;
import org.tfrnnt.Recognizer;
import org.tfrnnt.dictation.core.Microphone;

/** The phone's microphone. Android resamples it to 16 kHz. */
final class AndroidMicrophone implements Microphone {
  private static final int BUFFER_BYTES = 2 * 2 * Recognizer.SAMPLE_RATE; // two seconds

  private final AudioRecord record;

  @SuppressLint("MissingPermission") // both callers check the permission
  AndroidMicrophone(AudioRecord.Builder builder) throws IOException {
    AudioFormat format = new AudioFormat.Builder()
        .setSampleRate(Recognizer.SAMPLE_RATE)
        .setChannelMask(AudioFormat.CHANNEL_IN_MONO)
        .setEncoding(AudioFormat.ENCODING_PCM_16BIT)
        .build();
    try {
      record = builder
          .setAudioSource(MediaRecorder.AudioSource.VOICE_RECOGNITION)
          .setAudioFormat(format)
          .setBufferSizeInBytes(BUFFER_BYTES)
          .build();
    } catch (UnsupportedOperationException | SecurityException error) {
      throw new IOException(error);
    }
    record.startRecording();
    if (record.getRecordingState() != AudioRecord.RECORDSTATE_RECORDING) {
      record.release();
      throw new IOException("the microphone is busy");
    }
  }

  @Override
  public int read(short[] samples) throws IOException {
    int count = record.read(samples, 0, samples.length);
    if (count <= 0 || isAllZeros(samples) && NewerApis.isSilenced(record)) {
      throw new IOException("the microphone is no longer available");
    }
    return count;
  }

  @Override
  public void close() {
    record.release(); // also stops the recording
  }

  private static boolean isAllZeros(short[] samples) {
    for (short sample : samples) {
      if (sample != 0) {
        return false;
      }
    }
    return true;
  }
}
