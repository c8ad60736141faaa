"""Load a bundle from a directory or a zip archive."""

import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from tf_rnnt.errors import InputError
from tf_rnnt.runtime.archives import MAX_METADATA_BYTES, check_member_size, check_zip, read_zip_member
from tf_rnnt.runtime.backends.interpreter import HAS_LITERT, load_interpreted_graphs
from tf_rnnt.runtime.inference_model import InferenceModel
from tf_rnnt.runtime.manifest import FILE_SIGNATURE, MAIN_SIGNATURE, REQUIRED_GRAPHS, Manifest

MANIFEST_FILE = "manifest.json"
METADATA_FILES = (MANIFEST_FILE, "tokens.txt")
REQUIRED_FILES = (*METADATA_FILES, *(f"{name}.tflite" for name in REQUIRED_GRAPHS))  # every bundle has these
MAX_ZIP_MEMBER_BYTES = 2**31  # a zip member is read entirely into memory
MIN_COMPILED_BYTES = 2**24  # bytes of encoder; below this, importing CompiledModel costs more than it saves

Files = dict[str, Path | bytes]  # by name: a path in a directory, or the content of a zip member


def load_bundle(path: Path, threads: int = 1) -> InferenceModel:
    """Load and validate the bundle at `path`. Its encoder runs on `threads` threads."""
    try:
        return _load_model(path, threads)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{path}: not a bundle directory, its zip, or a .keras model ({error})") from error
    except (InputError, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: {error}") from error


def _load_model(path: Path, threads: int) -> InferenceModel:
    files = _open_files(path, REQUIRED_FILES)
    manifest = Manifest.from_json(_read_bytes(files[MANIFEST_FILE]))
    if manifest.quantization == "int4" and not HAS_LITERT:
        raise InputError("tflite-runtime cannot run int4; install ai-edge-litert, or export as int8")
    with io.TextIOWrapper(io.BytesIO(_read_bytes(files["tokens.txt"])), "utf-8-sig") as text:
        lines = text.read().strip(" \t\n").split("\n")
    tokens = [line.strip(" \t") for line in lines]  # no token contains a space, so an editor added it
    extra_names = [name for name in manifest.graphs if name not in REQUIRED_GRAPHS]
    files |= _open_files(path, [f"{name}.tflite" for name in extra_names])
    encoder = _load_signatures(files, "encoder", threads, may_compile=manifest.streaming)
    # The predictor and the joiner are too small to gain from more threads.
    predictor, joiner = (_load_signatures(files, name, 1)[MAIN_SIGNATURE] for name in REQUIRED_GRAPHS[1:])
    extra_graphs = {name: _load_signatures(files, name, threads)[MAIN_SIGNATURE] for name in extra_names}
    live_encoder, file_encoder = encoder[MAIN_SIGNATURE], encoder.get(FILE_SIGNATURE)
    return InferenceModel(manifest, tokens, live_encoder, predictor, joiner, file_encoder, **extra_graphs)


def _load_signatures(files: Files, name: str, threads: int, may_compile: bool = False) -> dict[str, Any]:
    # A file on disk is memory-mapped, not copied. But only ASCII paths open under every locale.
    file = files[f"{name}.tflite"]
    source = file if isinstance(file, Path) and str(file).isascii() else _read_bytes(file)
    byte_count = source.stat().st_size if isinstance(source, Path) else len(source)
    load_graphs: Any = load_interpreted_graphs
    if may_compile and byte_count >= MIN_COMPILED_BYTES:
        with suppress(ImportError):  # older runtimes have only the interpreter
            from tf_rnnt.runtime.backends.compiled_model import load_compiled_graphs as load_graphs
    try:
        graphs = load_graphs(source, threads)
    except (ValueError, RuntimeError) as error:
        raise InputError(f"{name}.tflite cannot be loaded: {' '.join(str(error).split())}") from error
    if MAIN_SIGNATURE not in graphs:
        raise InputError(f"{name}.tflite has no signature {MAIN_SIGNATURE}; found {sorted(graphs)}")
    return graphs


def _read_bytes(file: Path | bytes) -> bytes:
    return file.read_bytes() if isinstance(file, Path) else file


def _open_files(path: Path, names: Sequence[str]) -> Files:
    """Return the files `names` of the bundle at `path`. Raise `InputError` if any is missing."""
    files = dict(_find_files(path, names) if path.is_dir() else _read_zip(path, names))
    if missing := [name for name in names if name not in files]:
        raise InputError(f"not a bundle: it lacks {', '.join(missing)}")
    return files


def _find_files(directory: Path, names: Sequence[str]) -> Iterator[tuple[str, Path | bytes]]:
    for name in names:
        if (file := directory / name).is_file():
            if name in METADATA_FILES:
                check_member_size(name, file.stat().st_size, MAX_METADATA_BYTES)
            yield name, file


def _read_zip(path: Path, names: Sequence[str]) -> Iterator[tuple[str, Path | bytes]]:
    """Yield the members `names`, from the root of the archive or from one directory in it."""
    with zipfile.ZipFile(path) as archive:
        check_zip(archive, path)
        members = archive.namelist()
        prefixes = [
            name.removesuffix(MANIFEST_FILE) for name in members if name.split("/")[-1] == MANIFEST_FILE
        ] or [""]
        if len(prefixes) > 1:
            raise InputError(f"the zip contains more than one bundle: found {len(prefixes)} manifests")
        for name in names:
            if prefixes[0] + name in members:
                max_bytes = MAX_METADATA_BYTES if name in METADATA_FILES else MAX_ZIP_MEMBER_BYTES
                yield name, read_zip_member(archive, prefixes[0] + name, max_bytes)
