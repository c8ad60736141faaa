"""The Python equivalent of `JavaBackend.java`."""

import sys
import time

import numpy as np

from tf_rnnt import Recognizer

if __name__ == "__main__":
    bundle, pcm, beam, block_size = sys.argv[1:]
    audio, recognizer = np.fromfile(pcm, "<i2"), Recognizer(bundle, beam=int(beam))
    for _ in sys.stdin:
        start = time.perf_counter()
        stream = recognizer.stream()
        for offset in range(0, len(audio), int(block_size)):
            _ = stream.accept(audio[offset : offset + int(block_size)]).partial
        text = stream.finish().text
        print(time.perf_counter() - start, text, sep="\t", flush=True)
