package org.tfrnnt;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import com.sun.management.ThreadMXBean;
import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.After;
import org.junit.Test;

public final class StreamTest {
  private final Recognizer recognizer = new Recognizer(Fixtures.AN4, new Recognizer.Options());
  private final short[] speech = Fixtures.readAudio("speech");
  private final String text = recognizer.transcribe(speech).text();

  public StreamTest() throws IOException {}

  @After
  public void closeRecognizer() {
    recognizer.close();
  }

  @Test
  public void greedySearchAllocatesUnder512BytesPerChunk() {
    ThreadMXBean threadBean = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    Stream stream = recognizer.stream();
    int iterationCount = 10;
    long before = threadBean.getCurrentThreadAllocatedBytes();
    for (int iteration = 0; iteration < iterationCount; iteration++) {
      stream.accept(speech);
    }
    long allocatedBytes = threadBean.getCurrentThreadAllocatedBytes() - before;
    long bytesPerChunk = allocatedBytes * 5120 / iterationCount / speech.length;
    assertTrue(bytesPerChunk + " bytes per chunk; its audio is 10,240 bytes", bytesPerChunk < 512);
    assertTrue(stream.finish().tokens().size() > 300);
  }

  @Test
  public void streamsOnManyThreadsShareOneRecognizer() throws Exception {
    ExecutorService executor = Executors.newFixedThreadPool(4);
    Callable<String> task = () -> recognizer.transcribe(speech).text();
    for (Future<String> future : executor.invokeAll(Collections.nCopies(8, task))) {
      assertEquals(text, future.get());
    }
    executor.shutdown();
  }

  @Test
  public void resultIsImmutable() {
    Stream stream = recognizer.stream();
    Result early = stream.accept(Arrays.copyOf(speech, speech.length / 2));
    String snapshot = early.words().toString();
    stream.accept(speech);
    assertNotEquals(snapshot, stream.finish().words().toString());
    assertEquals(snapshot, early.words().toString());
  }

  @Test
  public void hotwordsApplyToOneStream() throws IOException {
    try (Recognizer biased = new Recognizer(Fixtures.AN4, new Recognizer.Options().hotwordWeight(4))) {
      Stream stream = biased.stream(List.of("Fifteen!"));
      stream.accept(speech);
      assertTrue(stream.finish().text(), stream.finish().text().contains("fifteen"));
      assertTrue(text, !text.contains("fifteen"));
      assertEquals(text, biased.transcribe(speech).text());
    }
  }

  @Test
  public void invalidSamplesAreRejectedWithoutChangingState() {
    Stream stream = recognizer.stream();
    for (float invalid : new float[] {Float.NaN, Float.NEGATIVE_INFINITY, 20_000}) {
      assertThrows(IllegalArgumentException.class, () -> stream.accept(new float[] {0, invalid}));
    }
    assertThrows(IllegalArgumentException.class, () -> stream.accept(new short[2], 3));
    assertThrows(IllegalArgumentException.class, () -> stream.accept(new short[2], -3));
    assertEquals(speech.length / 16_000.0, stream.accept(speech).duration(), 0);
    assertEquals(text, stream.finish().text());
    assertThrows(IllegalStateException.class, () -> stream.accept(speech));
  }

  @Test
  public void invalidOptionsAreRejected() {
    Recognizer.Options options = new Recognizer.Options();
    assertThrows(IllegalArgumentException.class, () -> options.beam(0));
    assertThrows(IllegalArgumentException.class, () -> options.pause(Double.NaN));
    assertThrows(IllegalArgumentException.class, () -> recognizer.stream(List.of("a".repeat(101))));
    assertThrows(IllegalArgumentException.class, () -> recognizer.stream(Collections.nCopies(20_001, "a")));
    options.beam(1).hotwords(List.of("yes"));
    assertThrows(IllegalArgumentException.class, () -> new Recognizer(Fixtures.AN4, options));
  }

  @Test
  public void nonStreamingModelRejectsLongAudio() throws IOException {
    File bundle = new File(Fixtures.BUNDLES, "bidirectional");
    try (Recognizer nonStreaming = new Recognizer(bundle, new Recognizer.Options())) {
      assertThrows(IllegalArgumentException.class, () -> nonStreaming.transcribe(new short[601 * 16_000]));
    }
  }

  @Test
  public void closedRecognizerThrows() {
    Stream stream = recognizer.stream();
    recognizer.close();
    assertThrows(IllegalStateException.class, () -> stream.accept(speech));
  }
}
