import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from tf_rnnt.cli import options


@click.command()
@options.add_recognizer_options
@click.option(
    "--worst",
    type=click.IntRange(0),
    default=5,
    show_default=True,
    metavar="N",
    help="Show the N utterances with the most errors.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, with rates as fractions.")
@click.argument("data", nargs=-1, required=True, type=options.PATH)
def evaluate(worst: int, as_json: bool, data: tuple[Path, ...], **settings: Any) -> None:
    """Measure error rates and speed on a manifest or a corpus directory.

    An unreadable utterance is reported and excluded from the scores, and the exit status is 1.

    Example: tf-rnnt evaluate --model bundle test.jsonl
    """
    from tf_rnnt import evaluation
    from tf_rnnt.data.corpus import Utterance, raise_errors, scan_with_errors

    entries = list(scan_with_errors(*data))
    if not any(isinstance(entry, Utterance) for entry in entries):  # before a model is loaded
        raise_errors([entry for entry in entries if not isinstance(entry, Utterance)])
    report = evaluation.evaluate(options.open_recognizer(**settings), entries, worst, skip=True)
    click.echo(json.dumps(report) if as_json else "\n".join(_format_report(report)))
    if problems := report["problems"]:
        click.echo("\n".join(problem["message"] for problem in problems), err=True)
        coverage = f"the scores cover only {report['utterances']:,} utterances"
        raise click.ClickException(f"problems found: {len(problems):,}; {coverage}")


def format_summary(report: dict[str, Any]) -> str:
    """Format the error rates and real-time factor of an evaluation `report` as one line."""
    rates = {
        "wer": "WER {wer:.2%} ({word_errors} errors in {words} words), CER {cer:.2%}",
        "cer": "CER {cer:.2%} ({character_errors} errors in {characters} characters), WER {wer:.2%}",
    }
    return (rates[report["headline"]] + ", real-time factor {rtf:.4f}").format(**report)


def _format_report(report: dict[str, Any]) -> Iterator[str]:
    from tf_rnnt.cli.layout import format_alignment
    from tf_rnnt.text.error_rates import EDIT_KINDS
    from tf_rnnt.text.normalization import separate_unspaced_characters

    yield format_summary(report)
    for title, prefix in (("Words", ""), ("Characters", "character_")):
        yield f"{title}: " + ", ".join(f"{kind} {report[prefix + kind]}" for kind in EDIT_KINDS.values())
    unit = "character" if report["headline"] == "cer" else "word"
    for item in report["worst"]:
        yield f"\n{item['audio']} ({item['origin']}), {unit} errors: {item[unit + '_errors']}"
        texts = item["reference"], item["hypothesis"]
        reference, hypothesis = map(separate_unspaced_characters, texts) if unit == "character" else texts
        yield from format_alignment(reference, hypothesis)
