"""Write a model as a bundle."""

import shutil
import zipfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import keras
from tqdm import tqdm

from tf_rnnt.convert import flatbuffer
from tf_rnnt.convert.lowering import find_large_kernels, lower_to_tflite
from tf_rnnt.convert.quantize import quantize_model
from tf_rnnt.convert.verify import TOLERANCES, verify_bundle
from tf_rnnt.errors import InputError
from tf_rnnt.files import check_not_exists, write_atomically
from tf_rnnt.models.devices import use_cpu_kernels
from tf_rnnt.models.encoder import Encoder
from tf_rnnt.models.latency import copy_with_chunk
from tf_rnnt.models.saving import copy_to_float32
from tf_rnnt.models.step_functions import StepFunction, create_manifest, create_step_functions
from tf_rnnt.models.transducer import Transducer
from tf_rnnt.runtime.archives import MAX_METADATA_BYTES
from tf_rnnt.runtime.bundle import MANIFEST_FILE, MAX_ZIP_MEMBER_BYTES, REQUIRED_FILES, load_bundle
from tf_rnnt.runtime.manifest import FILE_SIGNATURE, MAIN_SIGNATURE, Manifest


def export(
    model: Transducer,
    out: str | Path,
    quantization: str = "int8",
    overwrite: bool = False,
    *,
    chunk_ms: int | None = None,
    file_steps: bool = True,
) -> dict[str, float]:
    """Write `model` to the bundle directory `out`, or to a zip if `out` ends in `.zip`.

    Returns each graph's relative error against Keras. Nothing is written unless all are within the tolerance
    of `quantization`: `int8`, `int4`, `float16` or `none`. `overwrite` replaces an existing bundle.
    `chunk_ms` selects another chunk size that the model was trained for. `file_steps` adds a faster encoder
    step for files.
    """
    out = Path(out)
    if quantization not in TOLERANCES:
        raise InputError(f"unknown quantisation {quantization!r}; choose from {', '.join(TOLERANCES)}")
    check_destination(out, overwrite)
    if chunk_ms is not None:
        model = copy_with_chunk(model, chunk_ms)
    if model.compute_dtype != "float32":  # created under mixed precision
        model = copy_to_float32(model)

    with write_atomically(out, replace_directory=overwrite, overwrite=overwrite) as temporary_path:
        directory = temporary_path.with_name(f"{temporary_path.name}.files")
        directory.mkdir()
        manifest = create_manifest(model, quantization, file_steps)
        with use_cpu_kernels(model):
            _write_graphs(model, manifest, directory)
        (directory / "tokens.txt").write_text("\n".join(model.tokenizer.pieces) + "\n", "utf-8", newline="\n")
        (directory / MANIFEST_FILE).write_bytes(manifest.to_json())
        errors = verify_bundle(model, load_bundle(directory), quantization)
        (_zip_directory(directory) if out.suffix.lower() == ".zip" else directory).rename(temporary_path)
    return errors


def check_destination(out: Path, overwrite: bool) -> None:
    """Raise `InputError` if `out` exists, unless `overwrite` is set and it contains only a bundle."""
    if not overwrite:
        check_not_exists(out, "choose another path, or pass --overwrite")
    elif not _is_bundle(out):
        check_not_exists(out, "it is not just a bundle, so it will not be replaced")


def write_graph(
    signatures: dict[str, StepFunction],
    encoder: Encoder | None,
    quantization: str,
    path: Path,
    float_kernels: Sequence[keras.Variable] = (),
) -> None:
    """Convert and quantise `signatures` into the TFLite file `path`.

    `encoder` is the encoder that the signatures run, if any. `float_kernels` are not quantised.
    """
    graph = lower_to_tflite(signatures, find_large_kernels(encoder) if encoder and encoder.streaming else {})
    quantize_model(graph, quantization, [weight.numpy() for weight in float_kernels])
    flatbuffer.write_model(graph, path)


def _write_graphs(model: Transducer, manifest: Manifest, directory: Path) -> None:
    head_weights = [*model.predictor.weights, *model.joiner.weights]
    float_kernels = head_weights if model.encoder.keeps_head_float else []
    steps = create_step_functions(model)
    for name in tqdm(manifest.graphs, "Converting", leave=False, disable=None):
        signatures, encoder, quantization = {MAIN_SIGNATURE: steps[name]}, None, manifest.quantization
        if name == "encoder":
            encoder = model.encoder
            if manifest.file_step_samples:
                signatures[FILE_SIGNATURE] = steps[name].with_shapes(samples=(1, manifest.file_step_samples))
        elif quantization == "int4":
            quantization = "int8"  # these graphs are small, and their errors reach the logits directly
        write_graph(signatures, encoder, quantization, directory / f"{name}.tflite", float_kernels)


def _zip_directory(directory: Path) -> Path:
    if any(file.stat().st_size > MAX_ZIP_MEMBER_BYTES for file in directory.iterdir()):
        raise InputError("a graph of more than 2 GB cannot be loaded from a zip; export to a directory")
    return Path(shutil.make_archive(str(directory), "zip", directory))


def _is_bundle(path: Path) -> bool:
    """Whether `path` contains exactly the metadata files and the graphs that its manifest lists."""
    with ExitStack() as stack:
        root = zipfile.Path(stack.enter_context(zipfile.ZipFile(path))) if zipfile.is_zipfile(path) else path
        names = {file.name for file in root.iterdir()} - {".DS_Store"} if root.is_dir() else set()
        expected = {*REQUIRED_FILES}
        if names > expected:  # otherwise the manifest is not read, so that a damaged bundle can be replaced
            with suppress(InputError, OSError, zipfile.BadZipFile), (root / MANIFEST_FILE).open("rb") as file:
                manifest = Manifest.from_json(file.read(MAX_METADATA_BYTES))
                expected |= {f"{name}.tflite" for name in manifest.graphs}
    return names == expected
