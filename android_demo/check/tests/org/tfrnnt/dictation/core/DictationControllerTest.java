package org.tfrnnt.dictation.core;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.json.JSONObject;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.tfrnnt.Fixtures;
import org.tfrnnt.dictation.core.DictationController.State;

public final class DictationControllerTest {
  private static final class FakeScreen implements DictationController.Screen {
    int renderCount;
    int permissionRequestCount;

    @Override
    public void render() {
      renderCount++;
    }

    @Override
    public void requestPermission() {
      permissionRequestCount++;
    }
  }

  @Rule public final FakeDevice device = new FakeDevice();
  private final FakeScreen screen = new FakeScreen();
  private final short[] speech = Fixtures.readAudio("speech");
  private final String transcript = FakeDevice.transcribe(speech).text();
  private final String sentence = capitalize(transcript);
  private DictationController controller;

  public DictationControllerTest() throws IOException {}

  @Before
  public void startProcess() throws Exception {
    controller = new DictationController(device.createSessionManager(), device);
    controller.attachScreen(screen);
    assertEquals(State.LOADING, controller.getState());
    waitUntilReady();
  }

  @Test
  public void partialTextIsFinalizedAtEndpointsAndOnStop() throws Exception {
    short[] repeatedSpeech = Fixtures.readAudio("twice");
    controller.onMicrophonePressed();
    device.feedAudio(repeatedSpeech);
    device.runUntil(() -> controller.getLevel() > 0.3);
    device.runUntil(() -> !controller.getPartialText().isEmpty());
    assertEquals("", controller.getText());
    device.runUntil(() -> !controller.getText().isEmpty());
    controller.onTextEdited("Typed.");
    stopRecording();
    String secondSegment = FakeDevice.transcribe(repeatedSpeech).segments().get(1).text;
    assertEquals("Typed. " + capitalize(secondSegment), controller.getText());
    assertEquals("", controller.getPartialText());
    assertEquals("an4", controller.getModelName());
    assertTrue(controller.getRealTimeFactor() > 0 && controller.getLevel() == 0 && !device.recording);
  }

  @Test
  public void permissionErrorPersistsUntilGranted() throws Exception {
    device.hasPermission = false;
    controller.onTextEdited("Typed");
    controller.onMicrophonePressed();
    assertEquals(1, screen.permissionRequestCount);
    controller.onPermissionResult();
    assertEquals(ErrorCode.NO_PERMISSION, controller.getError());
    assertFalse(device.recording);
    controller.detachScreen(screen, false);
    device.hasPermission = true;
    controller.attachScreen(screen);
    assertNull(controller.getError());
    assertEquals("Typed " + transcript, dictateSpeech());
  }

  @Test
  public void grantedPermissionStartsRecordingAfterRotation() {
    device.hasPermission = false;
    controller.onMicrophonePressed();
    controller.detachScreen(screen, true);
    controller.attachScreen(new FakeScreen());
    device.hasPermission = true;
    controller.onPermissionResult();
    assertEquals(State.LISTENING, controller.getState());
  }

  @Test
  public void busyMicrophoneCanBeRetried() throws Exception {
    device.busy = true;
    controller.onMicrophonePressed();
    assertEquals(ErrorCode.MICROPHONE_BUSY, controller.getError());
    device.busy = false;
    assertEquals(sentence, dictateSpeech());
    assertNull(controller.getError());
  }

  @Test
  public void microphoneLossPreservesText() throws Exception {
    controller.onMicrophonePressed();
    device.feedAudio(speech);
    device.busy = true;
    waitUntilReady();
    assertEquals(ErrorCode.MICROPHONE_BUSY, controller.getError());
    assertEquals(sentence, controller.getText());
  }

  @Test
  public void recordingContinuesDuringRotation() throws Exception {
    controller.onMicrophonePressed();
    device.feedAudio(Arrays.copyOf(speech, 30_000));
    controller.detachScreen(screen, true);
    int renderCount = screen.renderCount;
    device.feedAudio(Arrays.copyOfRange(speech, 30_000, speech.length));
    FakeScreen rotatedScreen = new FakeScreen();
    controller.attachScreen(rotatedScreen);
    controller.detachScreen(screen, false); // delayed onStop of the previous activity
    assertEquals(State.LISTENING, controller.getState());
    stopRecording();
    assertEquals(sentence, controller.getText());
    assertTrue(screen.renderCount == renderCount && rotatedScreen.renderCount > 1);
  }

  @Test
  public void backgroundingClosesMicrophoneAndSavesText() throws Exception {
    controller.onMicrophonePressed();
    device.feedAudio(speech);
    device.runUntil(() -> controller.getPartialText().length() > 10);
    controller.detachScreen(screen, false);
    assertEquals("must be saved before the process can be killed",
        controller.getPartialText(), device.savedText);
    waitUntilReady();
    assertFalse(device.recording);
    startProcess();
    assertEquals(sentence, controller.getText());
  }

  @Test
  public void noAudioIsDroppedWhileWorkerIsBlocked() throws Exception {
    CompletableFuture<Void> release = device.blockWorker();
    controller.onMicrophonePressed();
    device.feedAudio(speech);
    controller.onMicrophonePressed();
    assertEquals(State.FINISHING, controller.getState());
    release.complete(null);
    waitUntilReady();
    assertEquals(sentence, controller.getText());
  }

  @Test
  public void queueOverflowStopsRecordingWithError() throws Exception {
    CompletableFuture<Void> release = device.blockWorker();
    controller.onMicrophonePressed();
    device.feedAudio(Arrays.copyOf(speech, 62 * 16_000));
    assertFalse(device.recording);
    release.complete(null);
    waitUntilReady();
    assertEquals(ErrorCode.QUEUE_OVERFLOW, controller.getError());
    assertEquals(sentence, controller.getText());
  }

  @Test
  public void clearCanBeUndone() {
    controller.onTextEdited("Typed");
    controller.clearOrUndo();
    assertTrue(controller.canUndoClear() && device.savedText.isEmpty());
    controller.clearOrUndo();
    assertEquals(List.of("Typed", "Typed"), List.of(controller.getText(), device.savedText));
  }

  @Test
  public void importedModelSurvivesInvalidZipsAndRestart() throws Exception {
    Map<String, byte[]> files = Fixtures.readFiles(new File(Fixtures.BUNDLES, "pieces"));
    importModel(Fixtures.createZip("", Fixtures.readFiles(Fixtures.AN4)), "first.zip");
    importModel(Fixtures.createZip("", files), "../My model.ZIP");
    assertNull(controller.getError());
    String importedModelText = dictateSpeech();
    assertTrue(importedModelText, importedModelText.contains("É"));

    files.put("joiner.tflite", new byte[100]);
    for (byte[] invalidZip : List.of(new byte[100], Fixtures.createZip("", files))) {
      importModel(invalidZip, "invalid.zip");
      assertEquals(ErrorCode.INVALID_ZIP, controller.getError());
      assertEquals(importedModelText, controller.getText());
      controller.clearOrUndo();
      assertEquals(importedModelText, dictateSpeech());
    }
    assertEquals(1, device.getModelsDirectory().list().length);

    device.savedText = "";
    startProcess();
    assertEquals(".. My model", controller.getModelName());
    assertEquals(importedModelText, dictateSpeech());
    controller.clearOrUndo();
    controller.useBuiltInModel();
    waitUntilReady();
    assertEquals(List.of("an4", sentence), List.of(controller.getModelName(), dictateSpeech()));
  }

  @Test
  public void modelThatFailsInferenceIsRejected() throws Exception {
    importModel(Fixtures.createZip("", Fixtures.readFiles(Fixtures.AN4)), "valid.zip");
    Map<String, byte[]> files = Fixtures.readFiles(new File(Fixtures.BUNDLES, "bidirectional"));
    JSONObject manifest = new JSONObject(new String(files.get("manifest.json"), UTF_8));
    manifest.put("frame_samples", 2 * manifest.getInt("frame_samples"));
    files.put("manifest.json", manifest.toString().getBytes(UTF_8));
    importModel(Fixtures.createZip("", files), "invalid.zip");
    assertEquals(ErrorCode.INVALID_ZIP, controller.getError());
    assertTrue(controller.getErrorDetail(), controller.getErrorDetail().contains("does not run"));
    assertEquals(List.of("valid", sentence), List.of(controller.getModelName(), dictateSpeech()));
  }

  @Test
  public void corruptStoredModelIsReportedAndReplaceable() throws Exception {
    importModel(Fixtures.createZip("", Fixtures.readFiles(Fixtures.AN4)), "imported.zip");
    assertTrue(new File(device.getModelsDirectory().listFiles()[0], "tokens.txt").delete());
    startProcess();
    assertEquals(ErrorCode.INVALID_MODEL, controller.getError());
    controller.onMicrophonePressed();
    waitUntilReady();
    assertEquals("not a bundle: it lacks tokens.txt", controller.getErrorDetail());
    controller.useBuiltInModel();
    waitUntilReady();
    assertEquals(sentence, dictateSpeech());
  }

  private static String capitalize(String text) {
    return text.substring(0, 1).toUpperCase() + text.substring(1);
  }

  private void importModel(byte[] zip, String name) throws InterruptedException {
    controller.openModel(() -> new ByteArrayInputStream(zip), name);
    assertFalse(controller.canChangeModel());
    waitUntilReady();
  }

  private String dictateSpeech() throws InterruptedException {
    controller.onMicrophonePressed();
    device.feedAudio(speech);
    stopRecording();
    return controller.getText();
  }

  private void stopRecording() throws InterruptedException {
    controller.onMicrophonePressed();
    waitUntilReady();
  }

  private void waitUntilReady() throws InterruptedException {
    device.runUntil(() -> controller.getState() == State.READY);
  }
}
