"""Read the settings, tokenizer and weights of a `.nemo` file. Nothing is extracted to disk."""

import gzip
import io
import tarfile
import zlib
from contextlib import ExitStack
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np

from tf_rnnt.config import parse_yaml
from tf_rnnt.errors import InputError
from tf_rnnt.importers.torch_file import read_state_dict
from tf_rnnt.models.importing import CheckpointSettings
from tf_rnnt.runtime.archives import check_member_size, check_unpacked_size

SETTINGS_MEMBER = "model_config.yaml"
MAX_SETTINGS_BYTES = 2**20  # parsing takes seconds per megabyte
MAX_ARTIFACT_BYTES = 2**24
MAX_WEIGHTS_BYTES = 2**33
MAX_MEMBER_COUNT = 1000
GZIP_MAGIC = b"\x1f\x8b"


class NemoArchive:
    """An open tar, which may be gzipped. `settings` is its `model_config.yaml`."""

    type_setting = "target"

    def __init__(self, path: Path) -> None:
        with ExitStack() as stack:
            file: Any = stack.enter_context(path.open("rb"))
            if file.peek().startswith(GZIP_MAGIC):
                file = _BoundedGzipFile(file, path.stat().st_size)
            try:
                self._tar = stack.enter_context(tarfile.open(fileobj=file, mode="r:"))
                self._members = _index_members(self._tar, path.stat().st_size)
            except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error, RecursionError) as error:
                raise InputError("not a .nemo file, or a damaged or incomplete one") from error
            self.settings = _parse_settings(self._open_member(SETTINGS_MEMBER, MAX_SETTINGS_BYTES))
            self.close = stack.pop_all().close

    def read_artifact(self, reference: str) -> bytes:
        """Read the member that a setting refers to, such as `nemo:0123_tokenizer.model`."""
        name = PurePosixPath(reference.removeprefix("nemo:")).name
        return self._open_member(name, MAX_ARTIFACT_BYTES).read()

    def read_tensors(self) -> dict[str, np.ndarray]:
        return read_state_dict(self._open_member("model_weights.ckpt", MAX_WEIGHTS_BYTES))

    def _open_member(self, name: str, max_bytes: int) -> IO[bytes]:
        member = self._members.get(name)
        if member is None or (file := self._tar.extractfile(member)) is None:
            raise InputError(f"the archive lacks {name}")
        check_member_size(name, member.size, max_bytes)
        return file


class _BoundedGzipFile(gzip.GzipFile):
    """Checks the target offset of member read and seek before it decompresses up to that offset."""

    def __init__(self, file: IO[bytes], file_bytes: int) -> None:
        super().__init__(fileobj=file)
        self._file_bytes = file_bytes

    def read(self, size: int | None = -1) -> bytes:
        check_unpacked_size(self.tell() + (size or 0), self._file_bytes)
        return super().read(size)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        check_unpacked_size(offset, self._file_bytes)
        return super().seek(offset, whence)


def _index_members(tar: tarfile.TarFile, file_bytes: int) -> dict[str, tarfile.TarInfo]:
    """Return the regular files by base name."""
    members = {}
    for count, member in enumerate(tar, start=1):
        if count > MAX_MEMBER_COUNT:
            raise InputError(f"the archive has more than {MAX_MEMBER_COUNT:,} members")
        check_unpacked_size(member.size, file_bytes)  # a sparse member is larger than its stored data
        if member.isreg():
            members[PurePosixPath(member.name).name] = member
    return members


def check_nemo_file(path: Path) -> None:
    """Refuse an invalid or oversized archive without reading its weights."""
    try:
        NemoArchive(path).close()
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def read_leading_settings(file: IO[bytes]) -> CheckpointSettings | None:
    """Return the settings if they precede the weights, as NeMo stores them. The rest is not read."""
    with tarfile.open(fileobj=file, mode="r|*") as tar:
        for member in takewhile(lambda member: member.size <= MAX_ARTIFACT_BYTES, tar):
            if PurePosixPath(member.name).name == SETTINGS_MEMBER and (settings := tar.extractfile(member)):
                check_member_size(SETTINGS_MEMBER, member.size, MAX_SETTINGS_BYTES)
                return _parse_settings(settings)
    return None


def _parse_settings(file: IO[bytes]) -> CheckpointSettings:
    try:
        settings = parse_yaml(file.read())
    except InputError as error:
        raise InputError(f"{SETTINGS_MEMBER}: {error}") from error
    if not isinstance(settings, dict):
        raise InputError(f"{SETTINGS_MEMBER} contains no settings: expected a mapping")
    return CheckpointSettings(settings)
