import copy
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.small_models import SPEECH, make_small_model, perturb_weights
from tf_rnnt import Recognizer
from tf_rnnt.convert import flatbuffer, lowering
from tf_rnnt.convert.export import export
from tf_rnnt.errors import InputError
from tf_rnnt.models.fitting import use_precision
from tf_rnnt.runtime import bundle
from tf_rnnt.runtime.frames import FrameStream

WIDE_ENCODER = {"encoder.width": 64, "encoder.feed_forward": 512, "encoder.other_chunks_ms": [80, 320]}


def encode_stream(inference_model, samples, live):
    stream = FrameStream(inference_model, live)
    return stream.encode_all([samples])


def get_encoder_size(directory):
    return (directory / "encoder.tflite").stat().st_size


@pytest.fixture(scope="module")
def model():
    return perturb_weights(make_small_model(WIDE_ENCODER))


@pytest.fixture(scope="module")
def bundles(model, tmp_path_factory):
    """Each quantisation, written as a model of more than 2 GB is."""
    directory, lowered = tmp_path_factory.mktemp("bundles"), {}

    def lower_once(signatures, kernels):
        """All four start from the same float graphs, and converting is the slow part."""
        inputs = tuple(name for step in signatures.values() for name in step.shapes)
        if inputs not in lowered:
            lowered[inputs] = lowering.lower_to_tflite(signatures, kernels)
        return copy.deepcopy(lowered[inputs])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tf_rnnt.convert.export.lower_to_tflite", lower_once)
        patch.setattr(lowering, "MIN_LATE_BOUND_WEIGHTS", 4096)
        patch.setattr(flatbuffer, "MAX_INLINE_BYTES", 0)
        for quantization in ("none", "float16", "int8", "int4"):
            export(model, directory / quantization, quantization)
    return directory


@pytest.fixture(params=["interpreted", "compiled"])
def runner(request, monkeypatch):
    if request.param == "compiled":
        monkeypatch.setattr(bundle, "MIN_COMPILED_BYTES", 0)


def test_fewer_bits_give_a_smaller_encoder(bundles):
    none, float16, int8, int4 = (
        get_encoder_size(bundles / name) for name in ("none", "float16", "int8", "int4")
    )
    assert none > float16 > int8 > int4


@pytest.mark.parametrize("length", [0, 1, 21_760, 21_761, 25_600, 60_000])  # 21,760 and the tail fill a step
def test_file_and_live_steps_match_training(model, bundles, runner, length):
    inference_model, samples = bundle.load_bundle(bundles / "none"), SPEECH[:length]
    assert inference_model.manifest.file_step_samples == 25_600
    expected = model.joiner.encoder_projection(model.encoder(samples[None], np.int32([length]))[0])[0]
    for live in (True, False):
        np.testing.assert_allclose(encode_stream(inference_model, samples, live), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(("quantization", "tolerance"), [("float16", 0.01), ("int8", 0.05), ("int4", 0.3)])
def test_a_quantised_zip_stays_near_float(bundles, runner, tmp_path, quantization, tolerance):
    zipped = shutil.make_archive(tmp_path / "bundle", "zip", bundles / quantization)
    expected = encode_stream(bundle.load_bundle(bundles / "none"), SPEECH, live=True)
    for live in (True, False):
        error = encode_stream(Recognizer(zipped).steps, SPEECH, live) - expected
        assert np.linalg.norm(error) < tolerance * np.linalg.norm(expected)


def test_concurrent_streams_on_one_model_are_independent(bundles, runner):
    inference_model = bundle.load_bundle(bundles / "int8")
    jobs = [(SPEECH[start:], start % 2 == 0) for start in (0, 1001, 9000, 20_001)]
    sequential = [encode_stream(inference_model, *job) for job in jobs]
    with ThreadPoolExecutor(4) as pool:
        for concurrent_frames, expected in zip(
            pool.map(lambda job: encode_stream(inference_model, *job), jobs), sequential, strict=True
        ):
            np.testing.assert_array_equal(concurrent_frames, expected)


def test_a_damaged_encoder_is_refused(bundles, runner, tmp_path):
    damaged = shutil.copytree(bundles / "int8", tmp_path / "bundle") / "encoder.tflite"
    damaged.write_bytes(damaged.read_bytes()[:5000])
    with pytest.raises(InputError, match=r"encoder\.tflite cannot be loaded"):
        Recognizer(tmp_path / "bundle")


def test_another_latency_without_file_steps_as_a_zip_under_mixed_precision(model, bundles, tmp_path):
    with use_precision("mixed_bfloat16"):
        export(model, tmp_path / "bundle.zip", "none", chunk_ms=80, file_steps=False)
    manifest = bundle.load_bundle(tmp_path / "bundle.zip").manifest
    assert (manifest.step_samples, manifest.file_step_samples) == (1280, None)
    assert model.config.encoder.chunk_ms == 160
    with zipfile.ZipFile(tmp_path / "bundle.zip") as archive:  # two signatures store the weights once
        assert get_encoder_size(bundles / "none") < 1.25 * archive.getinfo("encoder.tflite").file_size


def test_an_untrained_latency_is_refused_with_the_list(model, tmp_path):
    with pytest.raises(InputError, match="chunks of 240 ms; choose from 80, 160, 320"):
        export(model, tmp_path / "bundle", chunk_ms=240)
    assert not any(tmp_path.iterdir())


def test_int4_is_refused_under_tflite_runtime(bundles, monkeypatch):
    monkeypatch.setattr(bundle, "HAS_LITERT", False)
    with pytest.raises(InputError, match="tflite-runtime cannot run int4"):
        Recognizer(bundles / "int4")
