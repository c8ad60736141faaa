import gzip
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import click

from tf_rnnt.cli import options
from tf_rnnt.files import check_not_exists, write_atomically


@click.command()
@click.argument("texts", nargs=-1, required=True, type=options.PATH)
@click.option("--out", required=True, type=options.PATH, help="The .arpa or .arpa.gz file to write.")
@click.option("--order", type=click.IntRange(1, 6), default=3, show_default=True, help="Words in an n-gram.")
@click.option("--overwrite", is_flag=True, help="Replace an existing file.")
def lm(texts: tuple[Path, ...], out: Path, order: int, overwrite: bool) -> None:
    """Build a word n-gram model, for --lm, from text files or from the transcripts of corpora.

    A text file has a sentence or a paragraph on each line, with numbers written as words.

    Example: tf-rnnt lm letters.txt train.jsonl --out words.arpa.gz
    """
    from tf_rnnt.lm.kneser_ney import generate_arpa_lines

    if not overwrite:
        check_not_exists(out, "pass --overwrite to replace it")
    open_gzip = partial(gzip.open, compresslevel=4)  # the default level is slower than estimation
    opener: Any = open_gzip if out.suffix.lower() == ".gz" else open
    with (
        write_atomically(out, overwrite=overwrite) as temporary_path,
        opener(temporary_path, "wt", encoding="utf-8", newline="\n") as file,
    ):
        sentences = (line for path in texts for line in _read_sentences(path))
        file.writelines(generate_arpa_lines(sentences, order))


def _read_sentences(path: Path) -> Iterator[str]:
    from tf_rnnt.data.corpus import read_corpus
    from tf_rnnt.data.corpus.format_detection import is_corpus_path
    from tf_rnnt.text.lines import read_text_lines

    if is_corpus_path(path):
        return (utterance.text for utterance in read_corpus(path))
    return read_text_lines(path, "plain text")
