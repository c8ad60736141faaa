"""Size limits for compressed input, checked before it is decompressed into memory or onto disk."""

import zipfile
from pathlib import Path

from tf_rnnt.errors import InputError

MAX_WEIGHTS_COMPRESSION_RATIO = 20  # trained weights compress by less than 2
MIN_UNPACKED_LIMIT = 2**25  # bytes; a small model is mostly metadata, which compresses far better
MAX_METADATA_BYTES = 2**23  # of a vocabulary or a JSON description


def check_unpacked_size(unpacked_bytes: int, file_bytes: int) -> None:
    """Raise `InputError` if a model file of `file_bytes` cannot plausibly contain `unpacked_bytes`."""
    if unpacked_bytes > max(MIN_UNPACKED_LIMIT, MAX_WEIGHTS_COMPRESSION_RATIO * file_bytes):
        raise InputError(
            f"it would unpack to at least {unpacked_bytes:,} bytes, "
            f"more than {MAX_WEIGHTS_COMPRESSION_RATIO} times its size of {file_bytes:,}"
        )


def check_zip(archive: zipfile.ZipFile, path: Path) -> None:
    """Check the declared sizes and the compression methods of the zip at `path`."""
    check_unpacked_size(sum(member.file_size for member in archive.infolist()), path.stat().st_size)
    for member in archive.infolist():
        # zipfile does not bound the output of one bzip2 or LZMA block by the declared size.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            method = f"zip compression method {member.compress_type}"
            raise InputError(f"{member.filename} uses {method}; expected stored (0) or deflate (8)")


def check_member_size(name: str, byte_count: int, max_bytes: int) -> None:
    """Raise `InputError` if the file `name` has a `byte_count` above `max_bytes`."""
    if byte_count > max_bytes:
        raise InputError(f"{name} has {byte_count:,} bytes, and the limit is {max_bytes:,}")


def read_zip_member(archive: zipfile.ZipFile, name: str, max_bytes: int) -> bytes:
    """Read a member of at most `max_bytes`. `ZipFile.read` would inflate past a false declared size."""
    byte_count = archive.getinfo(name).file_size
    check_member_size(name, byte_count, max_bytes)
    with archive.open(name) as member:
        return member.read(byte_count)
