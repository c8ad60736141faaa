"""The package's asset directory, and atomic file writes."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tf_rnnt.errors import InputError

ASSETS = Path(__file__).parent / "assets"
MAX_TEMPORARY_NAME_LENGTH = 56  # characters of up to 4 bytes, so that a temporary name fits in 255 bytes


@contextmanager
def write_atomically(target: Path, replace_directory: bool = False, overwrite: bool = True) -> Iterator[Path]:
    """Yield a temporary path. What is written there is renamed to `target` if the block succeeds.

    With `replace_directory`, an existing directory at `target` is replaced even if it is not empty.
    Without `overwrite`, a `target` that exists by then raises `InputError`: of two writers, one is refused.
    """
    target = target.resolve()
    if target == Path.cwd() or (target.exists() and not (target.is_file() or target.is_dir())):
        raise InputError(f"{target}: cannot be replaced; choose a new file or directory")
    target.parent.mkdir(parents=True, exist_ok=True)
    name = target.name[-MAX_TEMPORARY_NAME_LENGTH:]  # it keeps the suffix, by which libraries choose a format
    # Windows cannot delete a file that a traceback keeps open, and that must not mask the first error.
    with tempfile.TemporaryDirectory(
        prefix=f".{name}.", dir=target.parent, ignore_cleanup_errors=True
    ) as directory:
        temporary_path = Path(directory, name)
        yield temporary_path
        written = temporary_path.iterdir() if temporary_path.is_dir() else [temporary_path]
        for file in filter(Path.is_file, written):
            _sync_file(file)
        backup, is_reserved = Path(directory, f"{name}.old"), False
        try:
            if target.is_dir() and replace_directory:  # a rename cannot replace a directory
                target.rename(backup)
            elif target.is_dir():
                target.rmdir()  # fails unless it is empty, so no data is lost
            if not overwrite and temporary_path.is_file():
                target.touch(exist_ok=False)  # atomic on every file system, unlike a hard link
                is_reserved = True
            temporary_path.replace(target)
        except OSError:
            if not overwrite and not is_reserved:
                check_not_exists(target, "another process wrote it meanwhile")
            raise
        finally:
            if is_reserved and temporary_path.exists():
                target.unlink()
            if backup.exists() and not target.exists():
                backup.rename(target)


def check_not_exists(target: Path, advice: str) -> None:
    """Raise `InputError`, ending in `advice`, if `target` is a file or a non-empty directory."""
    if target.is_file() or (target.is_dir() and any(target.iterdir())):
        raise InputError(f"{target}: already exists; {advice}")


def _sync_file(path: Path) -> None:
    """Call fsync on `path`, or a power failure could leave an empty file after the rename."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())
