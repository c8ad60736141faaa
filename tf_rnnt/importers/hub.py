"""Resolve a path or a Hugging Face name to a local checkpoint, its source and its licence."""

from contextlib import suppress
from pathlib import Path

import huggingface_hub
import yaml
from huggingface_hub.repocard import metadata_load

from tf_rnnt.errors import InputError
from tf_rnnt.importers.nemo_archive import NemoArchive, read_leading_settings
from tf_rnnt.importers.transformers_directory import TENSOR_FILES, TransformersDirectory
from tf_rnnt.models.importing import CheckpointSettings, find_importer_class
from tf_rnnt.runtime.cache import get_cache_directory, is_hub_name

HUB_URL = "https://huggingface.co"
NO_LICENCE = "not stated; ask the model's publisher"
WEIGHT_FILES = ("*.nemo", *TENSOR_FILES)
METADATA_FILES = (
    "README.md",
    "config.json",
    "preprocessor_config.json",
    "processor_config.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.json",
)


def resolve_source(source: str | Path, revision: str | None = None) -> tuple[Path, dict[str, str]]:
    """Return a `.nemo` file or a transformers directory, downloaded if needed, and its `origin` section."""
    if is_hub_name(source):
        directory, name = _download_model(str(source), revision), f"{HUB_URL}/{source}"
    elif Path(source).is_dir():
        directory, name = Path(source), Path(source).resolve().name
    elif Path(source).exists():
        return Path(source), {"source": Path(source).name, "licence": NO_LICENCE}
    else:
        raise InputError(f"{source}: no such file or directory, nor a Hugging Face name such as nvidia/NAME")
    paths = sorted(directory.glob("*.nemo")) or ([directory] if (directory / "config.json").is_file() else [])
    if len(paths) != 1:
        found = ", ".join(map(str, paths)) or "none"
        raise InputError(f"{directory}: expected one .nemo file or a config.json, and found {found}")
    return paths[0], {"source": name, "licence": _read_licence(directory / "README.md")}


def _download_model(name: str, revision: str | None) -> Path:
    """Download the settings first, so that an unsupported model is refused before its weights are fetched."""
    offline_directory = get_cache_directory() / "downloads" / name
    if any(any(offline_directory.glob(pattern)) for pattern in WEIGHT_FILES):
        return offline_directory
    try:
        if settings := _fetch_nemo_settings(name, revision):
            find_importer_class(settings, NemoArchive.type_setting).convert_settings(settings)
        # A repository often contains the same weights in several formats, and one is enough.
        for pattern in WEIGHT_FILES:
            patterns = [pattern, *METADATA_FILES]
            path = Path(huggingface_hub.snapshot_download(name, revision=revision, allow_patterns=patterns))
            if any(path.glob(pattern)) or not (path / "config.json").exists():
                break
            settings = TransformersDirectory(path).settings
            find_importer_class(settings, TransformersDirectory.type_setting).convert_settings(settings)
        return path
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except huggingface_hub.errors.GatedRepoError as error:
        raise InputError(f"{name}: accept its terms at {HUB_URL}/{name}, and run `hf auth login`") from error
    except Exception as error:  # the library propagates the errors of its HTTP client
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{name}: no such path, and it cannot be fetched from Hugging Face ({cause}). With no network, "
            f"download the .nemo file, or model.safetensors and the .json files, from "
            f"{HUB_URL}/{name}/tree/{revision or 'main'} and put them in {offline_directory}"
        ) from error


def _fetch_nemo_settings(name: str, revision: str | None) -> CheckpointSettings | None:
    """Read the start of the repository's only `.nemo` file. Errors are left for the download to report."""
    with suppress(Exception):
        file_system = huggingface_hub.HfFileSystem()
        (path,) = file_system.glob(f"{name}/*.nemo", revision=revision)
        with file_system.open(path) as file:
            return read_leading_settings(file)
    return None


def _read_licence(model_card_path: Path) -> str:
    try:
        card = metadata_load(model_card_path) or {}
    except (OSError, ValueError, yaml.YAMLError):
        return NO_LICENCE
    parts = [card.get("license_name") or card.get("license"), card.get("license_link")]
    return ", ".join(part for part in parts if isinstance(part, str) and part.isprintable()) or NO_LICENCE
