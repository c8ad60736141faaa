from pathlib import Path

import click

from tf_rnnt.cli import options


@click.command()
@click.argument("model")
@click.option("--out", required=True, type=options.PATH, help="The bundle directory or .zip to write.")
@click.option(
    "--quantize",
    type=click.Choice(["int8", "int4", "float16", "none"], case_sensitive=False),
    default="int8",
    show_default=True,
    help="How weights are stored.",
)
@click.option("--chunk-ms", type=int, help="The streaming chunk length: any that the model was trained for.")
@click.option("--live-only", is_flag=True, help="Omit the faster step for files, to save memory on a phone.")
@click.option("--overwrite", is_flag=True, help="Replace an existing bundle.")
def export(
    model: str, out: Path, quantize: str, chunk_ms: int | None, live_only: bool, overwrite: bool
) -> None:
    """Convert a model to three TFLite graphs, and check them against it.

    MODEL is a .keras file, english, or a Hugging Face name.

    Example: tf-rnnt export run/model.keras --out bundle
    """
    from tf_rnnt.loading import check_keras_file, load_keras_model

    check_keras_file(model)  # before TensorFlow is imported
    from tf_rnnt.convert.export import check_destination
    from tf_rnnt.convert.export import export as export_bundle

    check_destination(out, overwrite)  # before a download
    source = load_keras_model(model)
    errors = export_bundle(source, out, quantize, overwrite, chunk_ms=chunk_ms, file_steps=not live_only)
    differences = ", ".join(f"{name} {error:.2g}" for name, error in errors.items())
    click.echo(f"Relative difference from the Keras model: {differences}", err=True)
    click.echo(out)
