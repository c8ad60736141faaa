import os
import unicodedata
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from tf_rnnt.cli import options
from tf_rnnt.cli.options import STDIN_NAME
from tf_rnnt.errors import InputError
from tf_rnnt.files import check_not_exists
from tf_rnnt.system import get_cpu_count

MAX_DEFAULT_JOBS = 4  # each job has a copy of the model
MAX_NAME_BYTES = 255
FORMATS_BY_SUFFIX = {".txt": "text", ".json": "json", ".srt": "srt", ".vtt": "vtt"}


def _parse_channel(value: str) -> int | str:
    if value.lower() == "each":
        return "each"
    if not value.isdecimal() or not int(value):
        raise click.BadParameter(f"expected a channel number from 1, or each; got {value!r}")
    return int(value)


@click.command()
@options.add_recognizer_options
@options.create_format_option("the transcript; for several files, a line each: name, tab and transcript")
@click.option("--nbest", type=click.IntRange(1, 1000), metavar="N", help="Add an N-best list to the JSON.")
@click.option(
    "--out",
    metavar="PATH",
    help="A directory for a file per recording, or one recording's .txt, .json, .srt or .vtt file.",
)
@click.option("--overwrite", is_flag=True, help="Replace existing files.")
@options.audio_track
@click.option(
    "--channel",
    type=_parse_channel,
    metavar="N|each",
    help="Transcribe one channel, counted from 1, or each on its own.  [default: their mix]",
)
@click.option(
    "--jobs",
    type=click.IntRange(1, 256),
    metavar="N",
    help=f"Parallel files, each with a model copy.  [default: as cores allow, up to {MAX_DEFAULT_JOBS}]",
)
@click.option("--mic", is_flag=True, help="Listen to the microphone, live, until Ctrl-C.")
@click.option("--live", is_flag=True, help="Print each segment of one recording as soon as it is final.")
@click.option(
    "--pause", type=float, metavar="S", help="Seconds without a word that end a segment.  [default: 1.2]"
)
@click.argument("files", nargs=-1, type=click.Path(allow_dash=True))
def transcribe(
    output_format: str,
    nbest: int | None,
    out: str | None,
    overwrite: bool,
    audio_track: int | None,
    channel: Any,
    jobs: int | None,
    mic: bool,
    live: bool,
    files: tuple[str, ...],
    **settings: Any,
) -> None:
    """Transcribe audio or video files, standard input (-), or the microphone.

    Ctrl-C prints the text so far.

    Example: tf-rnnt transcribe --model an4 numbers.m4a
    """
    from tf_rnnt.cli.transcription import Transcription, TranscriptionOptions
    from tf_rnnt.recognizer import DEFAULT_BEAM_SIZE

    if mic == bool(files):
        raise click.UsageError("Give either audio files, - for standard input, or --mic.")
    if "" in files:
        raise click.UsageError("A file's name is empty.")
    if len(files) > 1 and (live or STDIN_NAME in files):
        raise click.UsageError("--live and - take one recording.")
    if out and (mic or live or STDIN_NAME in files):
        raise click.UsageError("--out is for files; redirect the output of --mic, --live or - instead.")
    if len(files) > 1 and output_format in ("srt", "vtt") and not out:
        raise click.UsageError("Subtitles for several files need --out DIRECTORY.")
    if mic and (audio_track or channel):
        raise click.UsageError("--audio-track and --channel are for files and standard input.")
    is_out_file = bool(out) and len(files) == 1 and _is_file_name(str(out))
    format_source = click.get_current_context().get_parameter_source("output_format")
    if is_out_file and format_source is ParameterSource.DEFAULT:
        output_format = FORMATS_BY_SUFFIX[Path(str(out)).suffix.lower()]
    if nbest and output_format != "json":
        raise click.UsageError("--nbest needs --format json.")
    files = tuple(dict.fromkeys(files)) if out else files
    targets = {}
    if out:
        targets = {files[0]: Path(out)} if is_out_file else _get_targets(files, Path(out), output_format)
        _check_targets(targets, overwrite)
    if nbest and settings["beam"] is None:
        settings["beam"] = max(nbest, DEFAULT_BEAM_SIZE)
    if not jobs and not settings["model"].endswith(".keras"):  # TensorFlow already uses every core
        jobs = min(get_cpu_count() // settings["threads"], MAX_DEFAULT_JOBS)
    jobs = max(min(jobs or 1, len(files)), 1)

    transcription = Transcription(
        options.open_recognizer(**settings, copies=jobs),
        TranscriptionOptions(output_format, nbest or 0, audio_track, channel, overwrite),
    )
    if mic or live:
        raise SystemExit(transcription.run_live(files[0] if files else None))
    raise SystemExit(transcription.run_files(files, targets, jobs))


def _is_file_name(out: str) -> bool:
    path = Path(out)
    return out.lower().endswith(tuple(FORMATS_BY_SUFFIX)) and bool(path.suffix) and not path.is_dir()


def _get_targets(files: tuple[str, ...], directory: Path, output_format: str) -> dict[str, Path]:
    if directory.exists() and not directory.is_dir():
        raise InputError(f"{directory}: --out takes a directory, and this is a file")
    suffix = ".txt" if output_format == "text" else f".{output_format}"
    max_size = MAX_NAME_BYTES - len(suffix)
    return {file: directory / (_truncate_name(Path(file).stem, max_size) + suffix) for file in files}


def _truncate_name(name: str, max_size: int) -> str:
    while len(os.fsencode(name)) > max_size:
        name = name[:-1]
    return name


def _check_targets(targets: dict[str, Path], overwrite: bool) -> None:
    """Reject conflicting or existing output paths before transcription, which may take hours."""
    sources: dict[str, str] = {}
    for file, target in targets.items():
        if (other := sources.setdefault(unicodedata.normalize("NFC", target.name).casefold(), file)) != file:
            raise InputError(f"{other} and {file} would both be written to {target}")
        if not overwrite:
            check_not_exists(target, "pass --overwrite to replace it")
    target.parent.mkdir(parents=True, exist_ok=True)
