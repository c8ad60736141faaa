package org.tfrnnt.dictation.core;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.tfrnnt.Fixtures;

public final class RecognitionRequestTest {
  private static final class Client implements RecognitionRequest.Client {
    final List<String> partials = new ArrayList<>();
    final List<String> responses = new ArrayList<>();
    final RecognitionRequest request = new RecognitionRequest(this);
    int speechStartCount;

    @Override
    public void onLevel(float level) {
      assertTrue(level >= 0 && level <= 1);
    }

    @Override
    public void onSpeechStart() {
      speechStartCount++;
    }

    @Override
    public void onPartialResult(String text) {
      assertEquals(1, speechStartCount);
      partials.add(text);
    }

    @Override
    public void onFinalResult(String text) {
      responses.add(text);
    }

    @Override
    public void onSpeechTimeout() {
      responses.add("SPEECH_TIMEOUT");
    }

    @Override
    public void onError(ErrorCode error) {
      responses.add(error.name());
    }
  }

  @Rule public final FakeDevice device = new FakeDevice();
  private final Client client = new Client();
  private final short[] samples = Fixtures.readAudio("speech");
  private final String transcript = FakeDevice.transcribe(samples).text();
  private SessionManager sessionManager;

  public RecognitionRequestTest() throws IOException {}

  @Before
  public void startRequest() {
    sessionManager = device.createSessionManager();
    assertTrue(client.request.start(sessionManager, device));
  }

  @Test
  public void endpointEndsRequest() throws Exception {
    device.feedAudio(Arrays.copyOf(samples, samples.length + 32_000));
    assertResponse(client, transcript);
    assertTrue(client.partials.size() > 3 && transcript.startsWith(client.partials.get(0)));
  }

  @Test
  public void stopReturnsFullTranscript() throws Exception {
    device.feedAudio(samples);
    client.request.stop();
    assertResponse(client, transcript);
  }

  @Test
  public void silenceTimesOut() throws Exception {
    device.feedAudio(new short[9 * 16_000]);
    assertResponse(client, "SPEECH_TIMEOUT");
  }

  @Test
  public void microphoneLossIsAnError() throws Exception {
    device.busy = true;
    assertResponse(client, "MICROPHONE_BUSY");
  }

  @Test
  public void secondClientIsRejectedUntilFirstCancels() throws Exception {
    Client rejected = new Client();
    assertFalse(rejected.request.start(sessionManager, device));
    assertEquals(List.of("MICROPHONE_BUSY"), rejected.responses);
    device.feedAudio(samples);
    client.request.cancel();

    Client next = new Client();
    assertTrue(next.request.start(sessionManager, device));
    device.feedAudio(samples);
    next.request.stop();
    assertResponse(next, transcript);
    assertTrue(client.partials.isEmpty() && client.responses.isEmpty());
  }

  private void assertResponse(Client requester, String expected) throws InterruptedException {
    device.runUntil(() -> !requester.responses.isEmpty());
    assertEquals(List.of(expected), requester.responses);
    assertFalse("the microphone closes before the response", device.recording);
  }
}
