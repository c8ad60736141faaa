package org.tfrnnt.dictation;

import android.content.res.Resources;
import android.text.Editable;
import android.text.TextWatcher;
import android.view.View;
import android.widget.EditText;
import android.widget.ProgressBar;
import android.widget.ScrollView;
import android.widget.TextView;
import org.tfrnnt.dictation.core.DictationController;
import org.tfrnnt.dictation.core.DictationController.State;
import org.tfrnnt.dictation.core.ErrorCode;

/** Renders the controller's state in the layout, and reports text edits to the controller. */
final class ViewBinder implements TextWatcher {
  private final View root;
  private final Resources resources;
  private final DictationController controller;
  private final EditText text;
  private boolean isUpdatingText;

  ViewBinder(View root, DictationController controller) {
    this.root = root;
    this.controller = controller;
    resources = root.getResources();
    text = (EditText) root.findViewById(R.id.text);
    text.addTextChangedListener(this);
  }

  void render() {
    State state = controller.getState();
    boolean isListening = state == State.LISTENING;
    boolean hasText = !controller.getText().isEmpty() || !controller.getPartialText().isEmpty();
    renderText();
    if (updateText(R.id.partial, controller.getPartialText().trim()) && isListening) {
      ScrollView scrollView = (ScrollView) root.findViewById(R.id.scroll_view);
      scrollView.post(() -> scrollView.smoothScrollTo(0, scrollView.getChildAt(0).getHeight()));
    }
    updateText(R.id.status, getStatusMessage());
    double realTimeFactor = controller.getRealTimeFactor();
    updateText(R.id.model, realTimeFactor == 0
        ? controller.getModelName()
        : resources.getString(R.string.model_and_speed, controller.getModelName(), realTimeFactor));
    ((ProgressBar) root.findViewById(R.id.level)).setProgress(Math.round(100 * controller.getLevel()));
    boolean canToggle = isListening || state == State.READY;
    updateButton(R.id.microphone, isListening ? R.string.stop : R.string.speak, canToggle);
    updateButton(R.id.copy, R.string.copy, hasText);
    updateButton(R.id.share, R.string.share, hasText);
    boolean canUndo = controller.canUndoClear();
    boolean canClear = !controller.getText().isEmpty();
    updateButton(R.id.clear, canUndo ? R.string.undo : R.string.clear, canUndo || canClear);
    updateButton(R.id.change_model, R.string.model, controller.canChangeModel());
    root.findViewById(R.id.settings)
        .setVisibility(controller.getError() == ErrorCode.NO_PERMISSION ? View.VISIBLE : View.GONE);
    root.setKeepScreenOn(isListening);
  }

  @Override
  public void afterTextChanged(Editable edited) {
    if (!isUpdatingText) {
      controller.onTextEdited(edited.toString());
    }
  }

  @Override
  public void beforeTextChanged(CharSequence before, int start, int count, int after) {}

  @Override
  public void onTextChanged(CharSequence changed, int start, int before, int count) {}

  /** Updates the editable text, by appending if possible, which preserves the cursor position. */
  private void renderText() {
    String current = text.getText().toString();
    String newText = controller.getText();
    isUpdatingText = true;
    if (!newText.startsWith(current)) {
      text.setText(newText);
    } else if (newText.length() > current.length()) {
      text.append(newText.substring(current.length()));
    }
    isUpdatingText = false;
  }

  private String getStatusMessage() {
    ErrorCode error = controller.getError();
    return error == null
        ? resources.getString(getMessageId(controller.getState()))
        : resources.getString(getMessageId(error), controller.getErrorDetail());
  }

  private void updateButton(int id, int label, boolean enabled) {
    updateText(id, resources.getString(label));
    root.findViewById(id).setEnabled(enabled);
  }

  /**
   * Sets a view's text only if it differs, since a screen reader announces every update. Returns whether it
   * differed.
   */
  private boolean updateText(int id, String newText) {
    TextView view = (TextView) root.findViewById(id);
    boolean isChanged = !newText.contentEquals(view.getText());
    if (isChanged) {
      view.setText(newText);
    }
    return isChanged;
  }

  private static int getMessageId(State state) {
    switch (state) {
      case LOADING:
        return R.string.loading;
      case LISTENING:
        return R.string.empty; // the microphone would record a screen reader's announcement
      case FINISHING:
        return R.string.finishing;
      default:
        return R.string.ready;
    }
  }

  private static int getMessageId(ErrorCode error) {
    switch (error) {
      case NO_PERMISSION:
        return R.string.no_permission;
      case MICROPHONE_BUSY:
        return R.string.microphone_busy;
      case QUEUE_OVERFLOW:
        return R.string.queue_overflow;
      case INVALID_MODEL:
        return R.string.invalid_model;
      case INVALID_ZIP:
        return R.string.invalid_zip;
      default:
        return R.string.recognition_failed;
    }
  }
}
