"""Generate the NeMo fixtures with NeMo: `python -m tests.importers.make_fixture`."""

import gzip
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.device.models import create_speech, make_nemo_file, start_nemo_worker
from benchmarks.device.published import SIZES

FIXTURES = Path(__file__).parent / "fixtures"
TINY_SIZES = {
    "blocks": 2,
    "width": 16,
    "heads": 2,
    "channels": 4,
    "decoder_width": 16,
    "contexts": [[6, 2], [6, 0]],
}
PIECE_COUNT = 40
CHUNKS_MS = (240, 80)
SECONDS, TAIL_SECONDS = 3.2, 0.64  # their sum is a multiple of both chunk sizes

if __name__ == "__main__":
    with start_nemo_worker() as nemo, tempfile.TemporaryDirectory() as directory:
        # The samples are kept too, since Opus decoders differ in their last digits.
        samples, audio = (create_speech(SECONDS) * 32767).astype(np.int16), f"{directory}/audio.npy"
        np.save(FIXTURES / "speech.npy", samples)
        np.save(audio, np.pad(samples / np.float32(32768), (0, round(TAIL_SECONDS * 16_000))))
        for name, size_name in {"hybrid": "hybrid-114m", "plain": "nemotron-0.6b"}.items():
            path = FIXTURES / f"{name}.nemo"
            make_nemo_file(nemo, SIZES[size_name] | TINY_SIZES, PIECE_COUNT, create_speech(SECONDS), path)
            nemo.call("load", str(path))
            nemo.call("calibrate_blank_bias", CHUNKS_MS[0], audio)
            nemo.call("save", str(path))
            path.write_bytes(gzip.compress(path.read_bytes(), mtime=0))  # as older NeMo releases do
            for chunk_ms in CHUNKS_MS:
                nemo.call("save_outputs", chunk_ms, audio, str(FIXTURES / f"{name}-{chunk_ms}.npz"))
