"""The cache directory for downloaded and converted models."""

import os
import re
import zlib
from pathlib import Path

from tf_rnnt.files import ASSETS

ENGLISH = "english"
ENGLISH_HEAD = ASSETS / "english-head.safetensors"
CONVERSION_VERSION = 2  # increment it to invalidate cached bundles after a change to import or export

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*(?<!\.nemo)(?<!\.keras)(?<!\.zip)", re.ASCII | re.IGNORECASE)


def get_cache_directory() -> Path:
    """Return the cache directory. A model's subdirectory can be deleted, and is then recreated.

    Version 0.1.0 used `$XDG_CACHE_HOME` or `~/.cache` on every platform. That location has priority if the
    variable is set or the cache is there.
    """
    from platformdirs import user_cache_path  # here, so that `an4` and bundle paths start without it

    xdg_home = os.environ.get("XDG_CACHE_HOME")
    xdg_path = Path(xdg_home or Path("~/.cache").expanduser(), "tf-rnnt")
    return xdg_path if xdg_home or xdg_path.is_dir() else user_cache_path("tf-rnnt", appauthor=False)


def get_bundle_directory(name: str) -> Path:
    """Return the cache path of the bundle converted from `name`: `english` or a Hugging Face name."""
    checksum = f"-{zlib.crc32(ENGLISH_HEAD.read_bytes()):08x}" if name == ENGLISH else ""
    return get_cache_directory() / "models" / f"{name}-v{CONVERSION_VERSION}{checksum}"


def is_hub_name(name: object) -> bool:
    """Return whether `name` is `owner/model`. If a local directory `owner` exists, it is a path."""
    return isinstance(name, str) and bool(_HUB_NAME.fullmatch(name)) and not Path(name).parent.exists()
