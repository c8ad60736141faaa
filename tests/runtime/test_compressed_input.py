"""A small compressed file that unpacks to gigabytes is refused before it is unpacked."""

import gzip
import json
import shutil
import struct
import tracemalloc
import zipfile

import pytest

from tf_rnnt.errors import InputError
from tf_rnnt.files import ASSETS
from tf_rnnt.runtime.bundle import REQUIRED_FILES, load_bundle
from tf_rnnt.text.lines import read_text_lines

MEBIBYTE = 2**20


def write_bundle_zip(path, replacements, method=zipfile.ZIP_DEFLATED):
    members = {
        name: (ASSETS / "an4" / name).read_bytes() for name in REQUIRED_FILES if name not in replacements
    }
    with zipfile.ZipFile(path, "w", method, compresslevel=1) as archive:
        for name, content in (members | replacements).items():
            archive.writestr(name, content)
    return path


def get_peak_bytes_of_refusal(function, message):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"encoder.tflite": 40}, "it would unpack to at least 4"),
        ({f"extra-{index}": 4 for index in range(16)}, "it would unpack to at least 6"),
        ({"tokens.txt": 16}, "tokens.txt has 16,777,216 bytes"),
        ({"manifest.json": 16}, "manifest.json has 16,777,216 bytes"),
    ],
)
def test_an_oversized_bundle_zip_is_refused(tmp_path, sizes, message):
    path = write_bundle_zip(
        tmp_path / "a.zip", {name: b"\n" * size * MEBIBYTE for name, size in sizes.items()}
    )
    assert get_peak_bytes_of_refusal(lambda: load_bundle(path), rf"a\.zip: {message}") < 4 * MEBIBYTE


def test_a_member_that_understates_its_size_is_not_inflated(tmp_path):
    path = write_bundle_zip(tmp_path / "a.zip", {"tokens.txt": bytes(64 * MEBIBYTE)})
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, 100)  # the uncompressed size
    path.write_bytes(content)
    assert get_peak_bytes_of_refusal(lambda: load_bundle(path), "Bad CRC") < 4 * MEBIBYTE


def test_a_compression_method_with_unbounded_output_is_refused(tmp_path):
    with pytest.raises(InputError, match="compression method 12"):
        load_bundle(
            write_bundle_zip(tmp_path / "a.zip", dict.fromkeys(REQUIRED_FILES, b""), zipfile.ZIP_BZIP2)
        )


def test_oversized_metadata_in_a_directory_is_refused(tmp_path):
    directory = shutil.copytree(ASSETS / "an4", tmp_path / "bundle")
    (directory / "tokens.txt").write_bytes(b"a\n" * 5 * MEBIBYTE)
    with pytest.raises(InputError, match=r"tokens\.txt has 10,485,760 bytes"):
        load_bundle(directory)


@pytest.mark.parametrize(
    ("unit", "limit"),
    [(b"aa", "268,435,456 bytes"), (b"a\n", "8,388,608 lines"), (b"a\r", "8,388,608 lines")],
)
def test_gzipped_text_of_two_gigabytes_is_refused_before_its_first_line(tmp_path, unit, limit):
    (tmp_path / "a.gz").write_bytes(gzip.compress(unit * 4 * MEBIBYTE) * 256)
    lines = read_text_lines(tmp_path / "a.gz", "words")
    message = rf"a\.gz: .* more than {limit}; expected words"
    assert get_peak_bytes_of_refusal(lambda: next(lines), message) < 4 * MEBIBYTE


def test_a_repetitive_gzipped_manifest_of_a_million_lines_is_read(tmp_path):
    line = json.dumps({"audio_filepath": "clips/a.wav", "duration": 1.5, "text": "one two three"}) + "\n"
    (tmp_path / "a.gz").write_bytes(gzip.compress(line.encode() * 10_000) * 100)
    assert sum(1 for _ in read_text_lines(tmp_path / "a.gz", "a manifest")) == 10**6


def test_a_gzipped_json_array_on_one_line_is_read(tmp_path):
    text = json.dumps([{"audio_filepath": "clips/a.wav", "text": "one two three"}] * 200_000)
    (tmp_path / "a.gz").write_bytes(gzip.compress(text.encode(), 1))
    assert list(read_text_lines(tmp_path / "a.gz", "a manifest")) == [text]
