from pathlib import Path

import click

from tf_rnnt.cli import options
from tf_rnnt.errors import InputError
from tf_rnnt.files import check_not_exists, write_atomically


@click.command("import")
@click.argument("source")
@click.option("--out", required=True, type=options.PATH, help="The .keras file to write.")
@click.option("--keep-case-and-punctuation", is_flag=True, help="Keep them in fine-tuning and scoring.")
@click.option("--overwrite", is_flag=True, help="Replace an existing model.")
def import_(source: str, out: Path, keep_case_and_punctuation: bool, overwrite: bool) -> None:
    """Convert a NeMo streaming FastConformer or a wav2vec 2.0 model to a .keras model.

    SOURCE is a .nemo file, a model directory, or a Hugging Face name.

    Example: tf-rnnt import nvidia/nemotron-speech-streaming-en-0.6b --out model.keras
    """
    if out.suffix != ".keras" or out.is_dir():
        raise InputError(f"{out}: --out must name a .keras file")
    if not overwrite:
        check_not_exists(out, "choose another path, or pass --overwrite")
    if Path(source).is_file():
        from tf_rnnt.importers.nemo_archive import check_nemo_file

        check_nemo_file(Path(source))  # before TensorFlow is imported
    from tf_rnnt.importers.checkpoint import import_model

    model = import_model(source, keep_case_and_punctuation)
    with write_atomically(out, overwrite=overwrite) as temporary_path:
        model.save(temporary_path)
    encoder = model.config.encoder
    chunks = ", ".join(map(str, [f"{encoder.chunk_ms} (default)", *encoder.other_chunks_ms]))
    click.echo(f"{model.count_params() / 1e6:.1f}M weights; chunks in ms: {chunks}", err=True)
    click.echo(f"Licence: {model.config.origin.licence}", err=True)
    click.echo(out)
