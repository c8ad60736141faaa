"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from tf_rnnt.recognizer import Recognizer

PATH = click.Path(path_type=Path)
STDIN_NAME = "-"  # standard input, in place of a file

model = click.option(
    "--model",
    required=True,
    metavar="MODEL",
    help="A bundle, a .keras file, a Hugging Face name, english, or an4 (letters, numbers and commands).",
)
threads = click.option(
    "--threads", type=click.IntRange(1, 256), default=1, show_default=True, help="Bundle encoder threads."
)
audio_track = click.option(
    "--audio-track",
    type=click.IntRange(1),
    metavar="N",
    help="The audio track, counted from 1.  [default: the file's default track]",
)
_SEARCH_OPTIONS = [
    click.option(
        "--beam",
        type=int,
        metavar="N",
        help="Keep N hypotheses. Without it the search is greedy, or keeps 4 if an option needs a beam.",
    ),
    click.option(
        "--search",
        type=click.Choice(["batched", "graves"], case_sensitive=False),
        help="The kind of beam search.  [default: batched]",
    ),
    click.option("--hotwords", type=PATH, metavar="FILE", help="Names and phrases to boost, one per line."),
    click.option("--hotword-weight", type=float, metavar="W", help="Their bonus per letter.  [default: 1]"),
    click.option("--lm", type=PATH, metavar="FILE", help="A word n-gram model: .arpa or .arpa.gz."),
    click.option("--lm-weight", type=float, metavar="W", help="Its shallow fusion weight.  [default: 0.2]"),
]


def create_format_option(text_description: str) -> Callable[[Any], Any]:
    """Return the `--format` option, whose help describes the text format as `text_description`."""
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(["text", "json", "srt", "vtt"], case_sensitive=False),
        default="text",
        show_default=True,
        help=f"Text is {text_description}.",
    )


def add_recognizer_options(command: Any) -> Any:
    """Add the options that `open_recognizer` takes to `command`."""
    for option in reversed([model, *_SEARCH_OPTIONS, threads]):
        command = option(command)
    return command


def open_recognizer(**settings: Any) -> "Recognizer":
    """Create a `Recognizer` from the `settings` that are not None."""
    from tf_rnnt.recognizer import Recognizer

    return Recognizer(**{name: value for name, value in settings.items() if value is not None})
