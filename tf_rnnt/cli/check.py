import json
import unicodedata
from pathlib import Path
from typing import Any

import click

from tf_rnnt.cli import options

MAX_CHARACTERS = 100


@click.command()
@click.option("--model", metavar="MODEL", help="Also report the text that this model cannot spell.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.argument("data", nargs=-1, required=True, type=options.PATH)
def check(model: str | None, as_json: bool, data: tuple[Path, ...]) -> None:
    """List a corpus's problems, hours, lengths and characters.

    DATA is a manifest, a table or a corpus directory. The exit status is 1 if there is a problem.

    Example: tf-rnnt check train.jsonl
    """
    from tf_rnnt.data.statistics import CorpusStatistics

    statistics = CorpusStatistics()
    if model:
        from tf_rnnt.loading import load_inference_model

        loaded = load_inference_model(model)
        statistics = CorpusStatistics(loaded.tokens, loaded.manifest.keep_case_and_punctuation)
    for corpus in data:
        statistics.add_corpus(corpus)
    report = statistics.get_report()
    click.echo(json.dumps(report) if as_json else _format_report(report))
    if report["problems"]:
        raise click.ClickException(f"problems found: {len(report['problems']):,}")


def _is_symbol(character: str) -> bool:
    """Return whether `character` is a spoken symbol, such as & or %, or a mark inside a number."""
    return unicodedata.category(character)[0] in "PS" and character != "'"


def _format_report(report: dict[str, Any]) -> str:
    lines = [problem["message"] for problem in report["problems"]]
    if report["utterances"]:
        characters = list(report["characters"])
        if len(characters) > MAX_CHARACTERS:  # errors show among the rarest
            characters[MAX_CHARACTERS // 2 : -MAX_CHARACTERS // 2] = ["..."]
        lines += [
            "Utterances  {utterances:,} ({without_text:,} with no text)".format(**report),
            f"Audio       {report['seconds'] / 3600:,.2f} hours ({report['seconds']:,.1f} s)",
            "Lengths     {shortest:.2f} to {longest:.2f} s, median {median:.2f} s".format(**report),
            f"Speakers    {report['speakers'] or 'not named'}",
            f"Words       {report['words']:,}",
            f"Characters  {len(report['characters']):,}, commonest first: {' '.join(characters)}",
        ]
        symbols = [f"{key} ({count:,})" for key, count in report["characters"].items() if _is_symbol(key)]
        lines += [f"Symbols     {', '.join(symbols)}"] if symbols else []
    return "\n".join(lines if report["problems"] else [*lines, "No problems."])
