import shlex
import sys
from pathlib import Path

import click

from tf_rnnt.cli import options
from tf_rnnt.cli.evaluate import format_summary
from tf_rnnt.files import ASSETS, check_not_exists

EXAMPLE_COUNT = 3

NEXT_STEPS = """
This model knows only the digits zero to nine, from synthetic voices. Next:

  Transcribe a file     tf-rnnt transcribe --model {bundle} {example}
  Try real voices       tf-rnnt transcribe --model an4 FILE   (letters, numbers and a few commands)
  Train on your data    tf-rnnt train --train train.jsonl --valid valid.jsonl --out run
                        {manifest} shows the format
  Export it             tf-rnnt export run/model.keras --out bundle"""


@click.command()
@click.option("--out", type=options.PATH, default="quickstart", show_default=True, help="Output directory.")
def quickstart(out: Path) -> None:
    """Train, export and try a small model of spoken digits. It takes minutes and downloads nothing.

    Example: tf-rnnt quickstart --out digits
    """
    from tf_rnnt.config import Config
    from tf_rnnt.convert.export import export
    from tf_rnnt.data.corpus import read_corpus
    from tf_rnnt.data.digits import SPLITS, write_digits
    from tf_rnnt.evaluation import evaluate
    from tf_rnnt.models.saving import load_model
    from tf_rnnt.recognizer import Recognizer
    from tf_rnnt.train.run import train
    from tf_rnnt.train.run_directory import MODEL_FILE

    corpus, bundle = out / "digits", out / "bundle"
    if not (out / MODEL_FILE).exists():  # an existing bundle then belongs to another model
        check_not_exists(bundle, "choose another directory with --out")
    click.echo(f"1/4 Generating spoken digit sequences in {corpus}", err=True)
    if not corpus.exists():
        write_digits(corpus)
    training, validation, test = (read_corpus(corpus / f"{name}.jsonl") for name in SPLITS)

    click.echo("2/4 Training a streaming Conformer transducer", err=True)
    model = train(Config.from_file(ASSETS / "digits" / "config.yaml"), training, validation, out)

    click.echo(f"3/4 Exporting int8 TFLite graphs to {bundle}", err=True)
    if not bundle.exists():
        export(load_model(model), bundle)

    click.echo("4/4 Recognising the held-out test set", err=True)
    recognizer = Recognizer(bundle)
    for utterance in test[:EXAMPLE_COUNT]:
        click.echo(f"  said:  {utterance.text}\n  heard: {recognizer.transcribe(utterance.audio).text}")
    click.echo(format_summary(evaluate(recognizer, test)))
    paths = {"bundle": bundle, "example": test[0].audio, "manifest": corpus / "train.jsonl"}
    click.echo(NEXT_STEPS.format(**{name: quote_path(path) for name, path in paths.items()}))


def quote_path(path: Path) -> str:
    """Quote `path` for the shell. Windows' cmd has only double quotes, which its paths cannot contain."""
    return f'"{path}"' if sys.platform == "win32" else shlex.quote(str(path))
