import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.ShortBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import org.tfrnnt.Recognizer;
import org.tfrnnt.Stream;

/**
 * {@code JavaBackend BUNDLE PCM BEAM BLOCK_SIZE}: for each line of standard input, decodes the audio once,
 * and prints the elapsed seconds and the transcript.
 */
public final class JavaBackend {
  private JavaBackend() {}

  public static void main(String[] arguments) throws IOException {
    byte[] bytes = Files.readAllBytes(Path.of(arguments[1]));
    ShortBuffer audio = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).asShortBuffer();
    Recognizer.Options options = new Recognizer.Options().beam(Integer.parseInt(arguments[2]));
    short[] block = new short[Integer.parseInt(arguments[3])];
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
    try (Recognizer recognizer = new Recognizer(new File(arguments[0]), options)) {
      while (requests.readLine() != null) {
        long start = System.nanoTime();
        Stream stream = recognizer.stream();
        for (audio.rewind(); audio.hasRemaining();) {
          int count = Math.min(block.length, audio.remaining());
          audio.get(block, 0, count);
          stream.accept(block, count).partial();
        }
        String text = stream.finish().text();
        System.out.println((System.nanoTime() - start) / 1e9 + "\t" + text);
      }
    }
  }
}
