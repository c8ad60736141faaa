import json
import os
import re
from pathlib import Path

import click

from tf_rnnt.cli import options
from tf_rnnt.errors import InputError
from tf_rnnt.files import check_not_exists, write_atomically
from tf_rnnt.text.lines import read_text_lines

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
# Ends in an extension, or has a slash in its first word. Only the syntax counts, so a typo is an error.
FILE_NAME = re.compile(r"\.[a-z][a-z0-9]{1,3}\Z|\A\S*[/\\]", re.IGNORECASE)


@click.command()
@options.model
@options.threads
@options.audio_track
@click.option(
    "--channel", type=click.IntRange(1), metavar="N", help="The channel, from 1.  [default: their mix]"
)
@click.argument("file", type=options.PATH)
@click.option(
    "--text", required=True, help="The transcript, or a UTF-8 file of it, named with an extension or a slash."
)
@options.create_format_option("a line for each word: its start, its end and the word, with tabs between")
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="PNG",
    help="Also draw the alignment, as a .png, .svg or .pdf file.",
)
@click.option("--overwrite", is_flag=True, help="Replace an existing plot.")
def align(
    model: str,
    threads: int,
    audio_track: int | None,
    channel: int | None,
    file: Path,
    text: str,
    output_format: str,
    plot: Path | None,
    overwrite: bool,
) -> None:
    """Compute word timestamps for a known transcript, in seconds or as subtitles.

    Example: tf-rnnt align --model an4 numbers.wav --text "Five, four, three." --format srt
    """
    from tf_rnnt import forced_alignment
    from tf_rnnt.loading import load_inference_model
    from tf_rnnt.runtime.subtitles import format_subtitles

    if plot and plot.suffix.lower() not in PLOT_SUFFIXES:
        raise InputError(f"{plot}: the --plot file name must end in one of {', '.join(PLOT_SUFFIXES)}")
    if plot and not overwrite:
        check_not_exists(plot, "pass --overwrite to replace it")
    transcript = _read_transcript(text)
    loaded = load_inference_model(model, threads)
    aligned = forced_alignment.align(loaded, file, transcript, audio_track=audio_track, channel=channel)

    words, duration = aligned.words, aligned.duration
    if output_format == "text":
        click.echo("\n".join(f"{word.start:.3f}\t{word.end:.3f}\t{word.text}" for word in words))
    elif output_format == "json":
        report: dict[str, object] = {"text": " ".join(word.text for word in words), "duration": duration}
        report["words"] = [word._asdict() for word in words]
        if aligned.damage:
            report["damage"] = [span._asdict() for span in aligned.damage]
        click.echo(json.dumps(report, ensure_ascii=False))
    else:
        click.echo(format_subtitles({"": words}, output_format, duration), nl=False)
    if plot:
        figure = aligned.draw()
        with write_atomically(plot, overwrite=overwrite) as temporary_path:
            figure.savefig(temporary_path)
    if aligned.damage:
        raise SystemExit(1)


def _read_transcript(text: str) -> str:
    if not FILE_NAME.search(text):
        if os.path.isfile(text):  # noqa: PTH113, since Path.is_file raises on text too long for a name
            raise InputError(f"--text {text}: write './{text}' for the file, or '{text}.' for the words")
        return text
    expected = "a transcript file (--text names one if it ends in an extension or its first word has a slash)"
    return "".join(read_text_lines(Path(text), expected))
