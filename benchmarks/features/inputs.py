"""Generate the commands' input files from a corpus of real speech and from seeded random numbers."""

import json
import wave
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.features import catalogue
from benchmarks.worker import serve_backend
from tf_rnnt.audio.samples import SAMPLE_RATE
from tf_rnnt.cli import commands
from tf_rnnt.data.corpus import Utterance, read_corpus
from tf_rnnt.loading import load_inference_model
from tf_rnnt.text.normalization import normalize
from tf_rnnt.text.subwords import SubwordEncoder

WORDS_PER_SENTENCE = 20
COMPOUND_WORD_COUNT = 200_000


class InputGenerator:
    def __init__(self, data: list[str], model: str) -> None:
        self._utterances = read_corpus(*data)
        self._subword_encoder = SubwordEncoder(load_inference_model(model).tokens)
        self._durations: dict[Utterance, float] = {}

    def write_inputs(self, directory: str, scale: int, names: list[str]) -> None:
        """Write each input file in `names` that `directory` lacks. Other names are ignored."""
        minutes = catalogue.RECOGNITION_MINUTES * scale
        writers: dict[str, Callable[[Path], object]] = {
            "checked.jsonl": partial(self._write_manifest, catalogue.CHECK_MINUTES * scale),
            "train.jsonl": partial(self._write_manifest, catalogue.TRAIN_MINUTES * scale),
            "evaluate.jsonl": partial(self._write_manifest, minutes),
            "short.wav": partial(self._write_recording, 0, max_seconds=3),
            "speech.wav": partial(self._write_recording, minutes),
            "speech.txt": partial(self._write_transcript, minutes),
            "names.txt": partial(self._write_text, 2 * catalogue.HOTWORD_COUNT * scale, 2, exponent=0),
            "text.txt": partial(
                self._write_text, catalogue.TEXT_WORD_COUNT * scale, WORDS_PER_SENTENCE, exponent=1
            ),
            "words.arpa": partial(self._write_language_model, scale),
            "wav2vec2": partial(_write_wav2vec2, catalogue.BLOCK_COUNT * scale),
            "conformer.keras": partial(_write_conformer, catalogue.BLOCK_COUNT * scale),
        }
        for name in names:
            if name in writers and not Path(directory, name).exists():
                writers[name](Path(directory, name))

    def _sample_utterances(self, minutes: float) -> Iterator[Utterance]:
        """Yield shuffled utterances that total at least `minutes`, repeating the corpus if necessary."""
        remaining_seconds = 60.0 * minutes
        for index in cycle(np.random.default_rng(0).permutation(len(self._utterances))):
            yield (utterance := self._utterances[index])
            if utterance not in self._durations:
                self._durations[utterance] = utterance.duration or len(utterance.read_samples()) / SAMPLE_RATE
            if (remaining_seconds := remaining_seconds - self._durations[utterance]) <= 0:
                return

    def _write_manifest(self, minutes: float, path: Path) -> None:
        with path.open("w", encoding="utf-8") as file:
            for utterance in self._sample_utterances(minutes):
                segment = (
                    {}
                    if utterance.offset is None
                    else {"offset": utterance.offset, "duration": utterance.duration}
                )
                print(
                    json.dumps({"audio_filepath": str(utterance.audio), "text": utterance.text} | segment),
                    file=file,
                )

    def _write_recording(self, minutes: float, path: Path, max_seconds: int = 60) -> None:
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
            for utterance in self._sample_utterances(minutes):
                samples = utterance.read_samples()[: max_seconds * SAMPLE_RATE]
                file.writeframes((samples.clip(-1, 1) * 32767).astype(np.int16).tobytes())

    def _write_transcript(self, minutes: float, path: Path) -> None:
        path.write_text(
            " ".join(
                word
                for utterance in self._sample_utterances(minutes)
                for word in self._get_encodable_words(utterance)
            ),
            "utf-8",
        )

    def _get_encodable_words(self, utterance: Utterance) -> list[str]:
        words = normalize(utterance.text).split()
        return [word for word in words if not self._subword_encoder.find_unknown_characters(word)]

    def _write_text(self, word_count: int, words_per_line: int, path: Path, exponent: float) -> None:
        """Write the corpus's words and their compounds, sampled by Zipf's law so that few n-grams repeat."""
        rng = np.random.default_rng(0)
        corpus_words = np.array(
            [
                *dict.fromkeys(
                    word for utterance in self._utterances for word in self._get_encodable_words(utterance)
                )
            ]
        )
        vocabulary = np.concatenate(
            [corpus_words, np.char.add(*rng.choice(corpus_words, (2, COMPOUND_WORD_COUNT)))]
        )
        weights = 1 / np.arange(1, len(vocabulary) + 1) ** exponent
        lines = rng.choice(
            vocabulary, (word_count // words_per_line, words_per_line), p=weights / weights.sum()
        )
        path.write_text("".join(" ".join(line) + "\n" for line in lines.tolist()), "utf-8")

    def _write_language_model(self, scale: int, path: Path) -> None:
        self.write_inputs(str(path.parent), scale, ["text.txt"])
        commands(["lm", str(path.with_name("text.txt")), "--out", str(path)], standalone_mode=False)


def _write_conformer(block_count: int, path: Path) -> None:
    from tf_rnnt import Config, Tokenizer, Transducer

    config = Config.from_preset("conformer-large").changed({"encoder.blocks": block_count})
    Transducer(config, Tokenizer.from_texts(["the quick brown fox jumps over the lazy dog"])).save(path)


def _write_wav2vec2(block_count: int, directory: Path) -> None:
    """Write a transformers checkpoint directory with the base model's dimensions and no CTC head."""
    import safetensors.numpy

    width, channels, position_layer = 768, 512, "encoder.pos_conv_embed.conv"
    layers: dict[str, tuple[int, ...]] = {
        "feature_extractor.conv_layers.0.layer_norm": (channels,),
        "feature_projection.layer_norm": (channels,),
        "feature_projection.projection": (width, channels),
        "encoder.layer_norm": (width,),
    }
    for block in range(block_count):
        block_layers = {
            **{f"attention.{name}_proj": (width, width) for name in ("q", "k", "v", "out")},
            **dict.fromkeys(("layer_norm", "final_layer_norm"), (width,)),
            "feed_forward.intermediate_dense": (4 * width, width),
            "feed_forward.output_dense": (width, 4 * width),
        }
        layers |= {f"encoder.layers.{block}.{name}": shape for name, shape in block_layers.items()}
    shapes = {
        **{f"{layer}.weight": shape for layer, shape in layers.items()},
        **{f"{layer}.bias": shape[:1] for layer, shape in layers.items()},
        **{
            f"feature_extractor.conv_layers.{index}.conv.weight": (channels, channels if index else 1, size)
            for index, size in enumerate((10, 3, 3, 3, 3, 2, 2))
        },
        f"{position_layer}.weight_g": (1, 1, 128),
        f"{position_layer}.weight_v": (width, width // 16, 128),
        f"{position_layer}.bias": (width,),
    }
    rng = np.random.default_rng(0)
    directory.mkdir()
    settings = {"model_type": "wav2vec2", "num_hidden_layers": block_count}
    (directory / "config.json").write_text(json.dumps(settings), "utf-8")
    tensors = {name: (rng.random(shape, np.float32) - 0.5) / 10 for name, shape in shapes.items()}
    safetensors.numpy.save_file(tensors, directory / "model.safetensors")


if __name__ == "__main__":
    serve_backend(InputGenerator)
