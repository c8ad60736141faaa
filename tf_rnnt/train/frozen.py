"""Run a frozen encoder over a corpus once, so that only the head runs in each epoch."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from tf_rnnt.convert.export import write_graph
from tf_rnnt.data.recordings import Recordings
from tf_rnnt.files import write_atomically
from tf_rnnt.models.step_functions import create_encoder_step, create_manifest
from tf_rnnt.models.transducer import Transducer
from tf_rnnt.runtime.backends.compiled_model import load_compiled_graphs
from tf_rnnt.runtime.frames import FrameStream
from tf_rnnt.runtime.inference_model import EncoderModel
from tf_rnnt.runtime.manifest import MAIN_SIGNATURE
from tf_rnnt.system import get_cpu_count

FINGERPRINT_LENGTH = 16  # hexadecimal digits
FRAME_CACHE_PATTERN = f"frames-{'[0-9a-f]' * FINGERPRINT_LENGTH}.npy"


class EncodedRecordings:
    """Replaces `recordings` in a dataset: an item is encoder frames `[T, width]` instead of samples.

    The frames are cached in `directory` as float16, under a fingerprint of the encoder and the audio.
    """

    def __init__(self, recordings: Recordings, model: Transducer, directory: Path) -> None:
        self.utterances, self.lengths = recordings.utterances, recordings.lengths
        self.frame_shape: tuple[int, ...] = (model.encoder.width,)
        self._offsets = np.cumsum([0, *model.encoder.count_output_frames(self.lengths)]).tolist()
        path = directory / f"frames-{_compute_fingerprint(recordings, model)}.npy"
        if not path.exists():
            header = {"descr": "<f2", "fortran_order": False, "shape": (self._offsets[-1], *self.frame_shape)}
            with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
                np.lib.format.write_array_header_1_0(file, header)
                file.writelines(
                    frames.astype("<f2").tobytes() for frames in _encode_recordings(recordings, model)
                )
        self._frames = np.load(path, mmap_mode="r")

    def __len__(self) -> int:
        return len(self.utterances)

    def __getitem__(self, index: int) -> np.ndarray:
        return self._frames[self._offsets[index] : self._offsets[index + 1]]


def _encode_recordings(recordings: Recordings, model: Transducer) -> Iterator[np.ndarray]:
    """Yield each recording's frames, in int8: as in a bundle, and several times as fast as Keras on a CPU."""
    threads = int(os.environ.get("TF_NUM_INTRAOP_THREADS", 0)) or get_cpu_count()
    with tempfile.TemporaryDirectory() as directory:
        step, path = create_encoder_step(model, projected=False), Path(directory, "encoder.tflite")
        write_graph({MAIN_SIGNATURE: step}, model.encoder, "int8", path)
        graph = load_compiled_graphs(path.read_bytes(), threads)[MAIN_SIGNATURE]
    encoder = EncoderModel(create_manifest(model), graph)
    for index in tqdm(range(len(recordings)), "Encoding", leave=False, disable=None):
        yield FrameStream(encoder).encode_all([np.asarray(recordings[index])])


def _compute_fingerprint(recordings: Recordings, model: Transducer) -> str:
    sources = [
        (str(utterance.audio.resolve()), utterance.audio.stat().st_mtime, utterance.offset, utterance.channel)
        for utterance in recordings.utterances
    ]
    digest = hashlib.sha256(repr([model.config.encoder, sources, recordings.lengths.tolist()]).encode())
    for weight in model.encoder.weights:
        digest.update(weight.numpy().tobytes())
    return digest.hexdigest()[:FINGERPRINT_LENGTH]
