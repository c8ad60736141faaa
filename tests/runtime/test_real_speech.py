"""The built-in model on real speech. These tests need no TensorFlow, and also run under tflite-runtime."""

import gc
import itertools
import json
import os
import shutil
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tf_rnnt import Recognizer
from tf_rnnt.audio.reading import read_audio
from tf_rnnt.data.corpus import read_corpus
from tf_rnnt.errors import InputError
from tf_rnnt.files import ASSETS
from tf_rnnt.runtime.frames import FrameStream
from tf_rnnt.runtime.result import Result
from tf_rnnt.text.error_rates import ErrorCounts

TRANSCRIPT = "u m n y h six"


@pytest.fixture(scope="module", params=[None, "batched", "graves"], ids=["greedy", "beam", "graves"])
def recognizer(request):
    return Recognizer("an4", search=request.param)


@pytest.fixture(scope="module")
def reference(shared):
    return shared / "cases/audio/reference.flac"


def test_word_error_rate_on_an4(cli, shared):
    report = json.loads(cli("evaluate", "--model", "an4", shared / "data/an4/test.jsonl", "--json").stdout)
    assert (report["headline"], report["words"]) == ("wer", 773)
    assert report["wer"] <= 0.037
    assert report["substitutions"] + report["deletions"] + report["insertions"] == report["word_errors"]


def test_every_audio_format_gives_the_transcript(cli, shared):
    files = sorted((shared / "cases/audio").iterdir())
    process = cli("transcribe", "--model", "an4", *files)
    transcripts = dict(line.split("\t") for line in process.stdout.splitlines())
    for file in files:
        if "rifx" in file.name:
            assert process.stderr.count("\n") == 1
            assert f"{file}: big-endian" in process.stderr
        elif "telephone" in file.name:
            assert transcripts[str(file)]
        else:
            assert transcripts[str(file)] == ("" if "silent" in file.name else TRANSCRIPT), file.name


def test_invalid_files_get_one_error_line_and_the_rest_are_transcribed(cli, shared, reference):
    messages = {
        "empty.wav": "empty",
        "nan-sample.wav": "NaN",
        "text.wav": "not audio",
        "truncated.flac": "truncated at 1.3 s",
        "video-without-sound.mp4": "no sound",
        "absent.wav": "No such file",
    }
    process = cli(
        "transcribe", "--model", "an4", *(shared / "cases/bad-audio" / name for name in messages), reference
    )
    truncated = shared / "cases/bad-audio/truncated.flac"
    assert (process.returncode, process.stdout) == (1, f"{truncated}\tu m n\n{reference}\t{TRANSCRIPT}\n")
    for line, (name, message) in zip(process.stderr.splitlines(), messages.items(), strict=True):
        assert message in line.partition(name)[2]


def test_one_file_prints_only_its_transcript(cli, reference):
    process = cli("transcribe", "--model", "an4", reference)
    assert (process.returncode, process.stdout, process.stderr) == (0, TRANSCRIPT + "\n", "")


def test_recognition_imports_neither_tensorflow_nor_platformdirs():
    program = (
        "import sys, tf_rnnt, tf_rnnt.cli; tf_rnnt.Recognizer('an4').stream().finish(); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"tensorflow", "keras", "platformdirs"} & {*modules}


@settings(max_examples=10)
@given(split_indices=st.lists(st.integers(0, 45_000), max_size=30))
def test_text_and_timestamps_do_not_depend_on_block_sizes(recognizer, reference, split_indices):
    samples, stream = read_audio(reference), recognizer.stream()
    for block in np.split(samples, sorted(split_indices)):
        stream.accept(block, 16_000)
    assert stream.finish().text == TRANSCRIPT
    assert stream.finish().words == recognizer.transcribe(samples).words


def test_int16_at_another_sample_rate_is_recognised(recognizer, reference):
    samples = np.repeat(read_audio(reference) * 32768, 3).astype(np.int16)
    assert recognizer.transcribe(samples, 48_000).text == TRANSCRIPT


def test_later_audio_does_not_change_a_partial_result(recognizer, reference):
    samples, stream = read_audio(reference), recognizer.stream()
    partial = stream.accept(samples[:24_000])
    stream.accept(samples[24_000:])
    assert stream.finish().text == TRANSCRIPT
    assert 0 < len(partial.text) < len(TRANSCRIPT)
    with pytest.raises(InputError, match="finished"):
        stream.accept(samples)


def test_the_last_word_needs_no_trailing_silence(recognizer, reference):
    samples = read_audio(reference)
    end = np.flatnonzero(np.abs(samples) > 0.1 * np.abs(samples).max())[-1] + 2_400  # the final "s" is quiet
    for padding in range(0, 5_120, 640):  # the end falls in every frame of a chunk
        assert recognizer.transcribe(np.pad(samples[:end], (padding, 0))).words[-1].text == "six"


def test_a_repeated_word_is_not_merged(recognizer, shared):
    yes = read_audio(shared / "data/an4/audio/fash/an251-fash-b.flac")
    assert recognizer.transcribe(np.tile(yes, 3)).text == "yes yes yes"


def test_silence_and_steady_noise_give_no_text(recognizer, shared):
    noises = [read_audio(path) for path in sorted((shared / "data/noise").iterdir())]
    assert recognizer.transcribe(np.concatenate([np.zeros(120 * 16_000), *noises])).text == ""


def test_speech_right_after_an_endpoint_is_not_lost(recognizer, reference):
    speech = read_audio(reference)
    stream = recognizer.stream()
    stream.accept(speech)
    background = itertools.cycle(np.split(speech[:3_200], 5))
    while not (result := stream.accept(next(background))).segments:
        assert result.duration < 5
    assert (result.segments[0].text, result.partial) == (TRANSCRIPT, "")
    stream.accept(speech[4_000:])  # from just before the first word
    assert [segment.text for segment in stream.finish().segments] == [TRANSCRIPT] * 2


def test_an_open_stream_retains_no_audio(recognizer, reference, shared):
    audio = np.concatenate(
        [read_audio(reference), read_audio(shared / "data/noise/exercise_bike.flac")[:80_000]]
    )
    stream, sizes = recognizer.stream(live=False), []
    tracemalloc.start()
    for _ in range(2):
        for _ in range(5):
            stream.accept(audio)
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] - sizes[0] < 100_000  # the audio in between is 2.4 MB


@pytest.mark.parametrize("search", ["batched", "graves"])
def test_an_nbest_list_is_distinct_sorted_and_timestamped(search, shared):
    result = Recognizer("an4", beam=8, search=search).transcribe(
        shared / "data/an4/audio/mjes/cen4-mjes-b.flac"
    )
    texts, scores = (
        [alternative.text for alternative in result.nbest],
        [alternative.score for alternative in result.nbest],
    )
    assert len({*texts}) == len(texts) >= 4
    assert (result.nbest[0].words, scores) == (result.words, sorted(scores, reverse=True))
    for alternative in result.nbest:
        assert [word.text for word in alternative.words] == alternative.text.split()
        assert [word.start for word in alternative.words] == sorted(word.start for word in alternative.words)
    assert len({tuple(word.start for word in alternative.words) for alternative in result.nbest}) > 1


def test_beam_search_shallow_fusion_and_hotwords_reduce_errors(cli, shared, tmp_path):
    utterances = read_corpus(shared / "data/an4/valid.jsonl")
    assert cli("lm", shared / "data/an4/train.jsonl", "--out", tmp_path / "a.arpa").returncode == 0
    model, frames = Recognizer("an4").steps, []
    for utterance in utterances:
        stream = FrameStream(model, live=False)
        frames.append(stream.encode_all([read_audio(utterance.audio)]))

    def count_word_errors(**options):
        recognizer, error_counts = Recognizer("an4", **options), ErrorCounts()
        for utterance, encoded in zip(utterances, frames, strict=True):
            search = recognizer.create_search()
            search.advance(encoded)
            search.finish()
            error_counts.add(utterance.text, Result(search.emissions, (), model.tokens, 0, 0).text)
        return error_counts.word_errors

    assert count_word_errors() >= count_word_errors(beam=4) >= count_word_errors(lm=tmp_path / "a.arpa")
    assert count_word_errors(hotwords=[utterance.text for utterance in utterances]) < 0.8 * count_word_errors(
        beam=4
    )


def test_hotwords_apply_only_to_their_stream(reference):
    recognizer = Recognizer("an4", hotword_weight=3)
    boosted, plain = recognizer.stream(hotwords=["U M M Y"]), recognizer.stream()
    for block in np.array_split(read_audio(reference), 9):
        boosted.accept(block)
        plain.accept(block)
    assert (boosted.finish().text, plain.finish().text) == ("u m m y h six", TRANSCRIPT)


def test_misrecognised_words_have_lower_confidence(recognizer, shared):
    words = recognizer.transcribe(shared / "data/an4/audio/mjes/cen4-mjes-b.flac").words
    clear_words = recognizer.transcribe(shared / "cases/audio/reference.flac").words
    assert (
        0 < min(word.confidence for word in words) < 0.7 < min(word.confidence for word in clear_words) <= 1
    )


@pytest.mark.parametrize("copies", [1, 3])
def test_a_result_does_not_depend_on_what_other_threads_recognise(shared, copies):
    files = sorted((shared / "data/an4/audio/mjes").iterdir())
    recognizer = Recognizer("an4", hotwords=["street"], copies=copies)
    with ThreadPoolExecutor(4) as pool:
        concurrent = [result.words for result in pool.map(recognizer.transcribe, files)]
    assert all(concurrent)
    assert concurrent == [recognizer.transcribe(file).words for file in files]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"beam": 0}, "beam must be 1 to 1000"),
        ({"beam": 1, "hotwords": ["a"]}, "beam of 2 or more"),
        ({"search": "best"}, "batched or graves"),
        ({"lm_weight": float("nan")}, "lm_weight must be"),
        ({"pause": 0}, "pause must be"),
        ({"hotwords": "John Smith"}, "John Smith: No such file.*a list"),
    ],
)
def test_invalid_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Recognizer("an4", **settings)


def test_a_stream_continues_after_refusing_samples(reference):
    samples, stream = read_audio(reference), Recognizer("an4").stream()
    stream.accept(samples[:20_000])
    for invalid_samples, message in ((np.full(9, np.nan), "NaN"), (samples[None], r"shape.*\[1, 41600\]")):
        with pytest.raises(InputError, match=message):
            stream.accept(invalid_samples)
    stream.accept(samples[20_000:])
    assert stream.finish().text == TRANSCRIPT


def test_the_limit_of_a_bidirectional_model_names_the_recording():
    model = Recognizer("an4").steps
    model.manifest = msgspec.structs.replace(model.manifest, streaming=False)
    with pytest.raises(InputError, match=r"talk\.wav: .*at most 10 minutes"):
        FrameStream(model, name="talk.wav").accept(np.zeros(601 * 16_000, np.float32))


@pytest.mark.parametrize("min_compiled_bytes", [0, 2**30])
@pytest.mark.parametrize("fraction", [0, 0.001, 0.5, 0.999])
def test_a_truncated_graph_is_refused(tmp_path, monkeypatch, min_compiled_bytes, fraction):
    monkeypatch.setattr("tf_rnnt.runtime.bundle.MIN_COMPILED_BYTES", min_compiled_bytes)
    graph = shutil.copytree(ASSETS / "an4", tmp_path / "bundle") / "encoder.tflite"
    os.truncate(graph, int(fraction * graph.stat().st_size))
    with pytest.raises(InputError, match=r"encoder\.tflite cannot be loaded"):
        Recognizer(graph.parent)


def test_threads_can_share_a_compiled_encoder(monkeypatch, reference):
    monkeypatch.setattr("tf_rnnt.runtime.bundle.MIN_COMPILED_BYTES", 0)
    with ThreadPoolExecutor(4) as pool:
        assert {result.text for result in pool.map(Recognizer("an4").transcribe, [reference] * 8)} == {
            TRANSCRIPT
        }


@pytest.mark.parametrize("base_directory", [".", "an4"])
def test_a_zipped_bundle_loads(tmp_path, reference, base_directory):
    root = ASSETS / "an4" if base_directory == "." else ASSETS
    archive = shutil.make_archive(tmp_path / "model", "zip", root, base_directory)
    assert Recognizer(archive).transcribe(reference).text == TRANSCRIPT


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("manifest.json", '{"format_version": 99}', "format version is 99"),
        ("manifest.json", "{", "manifest.json"),
        ("tokens.txt", "<blank>\na\n", "lists 2 tokens"),
        ("encoder.tflite", "not a graph", "encoder.tflite cannot be loaded"),
        ("joiner.tflite", None, "lacks joiner.tflite"),
    ],
)
def test_a_damaged_bundle_is_refused(tmp_path, name, content, message):
    bundle = shutil.copytree(ASSETS / "an4", tmp_path / "bundle")
    (bundle / name).unlink()
    if content:
        (bundle / name).write_text(content)
    with pytest.raises(InputError, match=f"bundle: .*{message}"):
        Recognizer(bundle)
