package org.tfrnnt.dictation;

import android.Manifest;
import android.app.Activity;
import android.content.ActivityNotFoundException;
import android.content.ClipData;
import android.content.ClipboardManager;
import android.content.ContentResolver;
import android.content.Intent;
import android.database.Cursor;
import android.net.Uri;
import android.os.Bundle;
import android.provider.OpenableColumns;
import android.provider.Settings;
import android.view.ContextMenu;
import android.view.View;
import android.widget.Toast;
import org.tfrnnt.dictation.core.DictationController;

/** The only activity. It forwards user actions to {@link DictationController}, which holds the state. */
public final class MainActivity extends Activity implements DictationController.Screen {
  private static final int REQUEST_CODE = 1;
  private static final int NO_RESULT = -1;

  private DictationController controller;
  private ViewBinder viewBinder;

  @Override
  protected void onCreate(Bundle savedState) {
    super.onCreate(savedState);
    setContentView(R.layout.main);
    controller = ((App) getApplication()).controller;
    viewBinder = new ViewBinder(findViewById(android.R.id.content), controller);
    findViewById(R.id.microphone).setOnClickListener(button -> controller.onMicrophonePressed());
    findViewById(R.id.clear).setOnClickListener(button -> controller.clearOrUndo());
    findViewById(R.id.copy).setOnClickListener(button -> copyText());
    findViewById(R.id.share).setOnClickListener(button -> shareText());
    findViewById(R.id.settings).setOnClickListener(button -> openSettings());
    findViewById(R.id.change_model).setOnClickListener(View::showContextMenu);
    findViewById(R.id.change_model).setOnCreateContextMenuListener(this::createModelMenu);
  }

  @Override
  protected void onStart() {
    super.onStart();
    controller.attachScreen(this);
  }

  @Override
  protected void onStop() {
    controller.detachScreen(this, isChangingConfigurations());
    super.onStop();
  }

  @Override
  public void render() {
    viewBinder.render();
  }

  @Override
  public void requestPermission() {
    requestPermissions(new String[] {Manifest.permission.RECORD_AUDIO}, REQUEST_CODE);
  }

  @Override
  public void onRequestPermissionsResult(int requestCode, String[] permissions, int[] results) {
    controller.onPermissionResult();
  }

  @Override
  protected void onActivityResult(int requestCode, int resultCode, Intent data) {
    if (resultCode == RESULT_OK && data != null && data.getData() != null) {
      Uri zip = data.getData();
      ContentResolver resolver = getApplicationContext().getContentResolver();
      controller.openModel(() -> resolver.openInputStream(zip), getDisplayName(zip));
    }
  }

  private void copyText() {
    getSystemService(ClipboardManager.class)
        .setPrimaryClip(ClipData.newPlainText(getString(R.string.app_name), controller.getFullText()));
  }

  private void shareText() {
    Intent intent = new Intent(Intent.ACTION_SEND).setType("text/plain");
    intent.putExtra(Intent.EXTRA_TEXT, controller.getFullText());
    launchIntent(Intent.createChooser(intent, null), NO_RESULT);
  }

  /** Opens the app's system settings, which alone can grant the permission after two denials. */
  private void openSettings() {
    Uri app = Uri.fromParts("package", getPackageName(), null);
    launchIntent(new Intent(Settings.ACTION_APPLICATION_DETAILS_SETTINGS, app), NO_RESULT);
  }

  private void createModelMenu(ContextMenu menu, View button, ContextMenu.ContextMenuInfo unused) {
    menu.add(R.string.open_zip).setOnMenuItemClickListener(item -> {
      // Document providers report different MIME types for a zip, so all types are accepted.
      Intent picker = new Intent(Intent.ACTION_OPEN_DOCUMENT).addCategory(Intent.CATEGORY_OPENABLE);
      launchIntent(picker.setType("*/*"), REQUEST_CODE);
      return true;
    });
    menu.add(R.string.use_built_in).setOnMenuItemClickListener(item -> {
      controller.useBuiltInModel();
      return true;
    });
  }

  private void launchIntent(Intent intent, int requestCode) {
    try {
      startActivityForResult(intent, requestCode);
    } catch (ActivityNotFoundException error) {
      Toast.makeText(this, R.string.no_app, Toast.LENGTH_LONG).show();
    }
  }

  private String getDisplayName(Uri file) {
    String[] columns = {OpenableColumns.DISPLAY_NAME};
    try (Cursor cursor = getContentResolver().query(file, columns, null, null, null)) {
      boolean hasName = cursor != null && cursor.moveToFirst() && !cursor.isNull(0);
      return hasName ? cursor.getString(0) : getString(R.string.model);
    } catch (RuntimeException error) { // from another app's provider; opening the file reports the cause
      return getString(R.string.model);
    }
  }
}
