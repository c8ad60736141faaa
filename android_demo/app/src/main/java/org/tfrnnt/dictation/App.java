package org.tfrnnt.dictation;

import android.Manifest;
import android.app.Application;
import android.content.SharedPreferences;
import android.content.pm.PackageManager;
import android.content.res.AssetFileDescriptor;
import android.media.AudioRecord;
import android.os.Handler;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.concurrent.Executors;
import org.tfrnnt.dictation.core.DictationController;
import org.tfrnnt.dictation.core.Microphone;
import org.tfrnnt.dictation.core.Models;
import org.tfrnnt.dictation.core.SessionManager;

/** Owns the objects that outlive an activity, and gives them the microphone, assets and storage. */
public final class App extends Application implements DictationController.Device {
  private static final String TEXT_KEY = "text";
  // SharedPreferences appends spaces to a value that ends in a line break.
  private static final String TEXT_TERMINATOR = ".";

  SessionManager sessionManager;
  DictationController controller;

  @Override
  public void onCreate() {
    super.onCreate();
    File modelsDirectory = new File(getNoBackupFilesDir(), "models");
    Models models = new Models(this::mapAsset, getString(R.string.built_in_model), modelsDirectory);
    sessionManager =
        new SessionManager(models, new Handler(getMainLooper())::post, Executors.newSingleThreadExecutor());
    controller = new DictationController(sessionManager, this);
  }

  @Override
  public boolean hasRecordPermission() {
    return checkSelfPermission(Manifest.permission.RECORD_AUDIO) == PackageManager.PERMISSION_GRANTED;
  }

  @Override
  public Microphone open() throws IOException {
    return new AndroidMicrophone(new AudioRecord.Builder());
  }

  @Override
  public String loadText() {
    String saved = getPreferences().getString(TEXT_KEY, TEXT_TERMINATOR);
    return saved.substring(0, saved.length() - TEXT_TERMINATOR.length());
  }

  @Override
  public void saveText(String text) {
    getPreferences().edit().putString(TEXT_KEY, text + TEXT_TERMINATOR).apply();
  }

  private SharedPreferences getPreferences() {
    return getSharedPreferences("dictation", MODE_PRIVATE);
  }

  /** Memory-maps an asset. The build stores the bundle uncompressed, so it is a byte range of the APK. */
  private ByteBuffer mapAsset(String name) throws IOException {
    try (AssetFileDescriptor asset = getAssets().openFd(name);
        FileInputStream apk = new FileInputStream(asset.getFileDescriptor())) {
      return apk.getChannel().map(FileChannel.MapMode.READ_ONLY, asset.getStartOffset(), asset.getLength());
    }
  }
}
