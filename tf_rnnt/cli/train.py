from pathlib import Path

import click

from tf_rnnt.cli import options
from tf_rnnt.errors import InputError


@click.command()
@click.option(
    "--train", "data", required=True, multiple=True, type=options.PATH, help="A training corpus. Repeatable."
)
@click.option(
    "--valid", multiple=True, type=options.PATH, help="A validation corpus. Without it, a part is held out."
)
@click.option("--out", required=True, type=options.PATH, help="The directory for model.keras and logs.")
@click.option(
    "--preset",
    help="conformer-tiny (the default), conformer-small, conformer-large, lstm, transformer, ctc, "
    "graves-2012 or graves-2013.",
)
@click.option("--config", "config_file", type=options.PATH, help="A YAML file of settings.")
@click.option(
    "--init",
    metavar="MODEL",
    help="Fine-tune a .keras model, english, or a Hugging Face name. Its settings are the defaults.",
)
@click.option("--new-vocabulary", is_flag=True, help="With --init: keep only the encoder; learn new tokens.")
@click.option("--freeze-encoder", is_flag=True, help="With --init: do not train the encoder.")
@click.option("--skip-bad", is_flag=True, help="Skip and count invalid utterances instead of stopping.")
@click.option("--epochs", type=int, help="Short for --set training.epochs=N.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change one setting.")
def train(
    data: tuple[Path, ...],
    valid: tuple[Path, ...],
    out: Path,
    preset: str | None,
    config_file: Path | None,
    init: str | None,
    new_vocabulary: bool,
    freeze_encoder: bool,
    skip_bad: bool,
    epochs: int | None,
    settings: tuple[str, ...],
) -> None:
    """Train a model. After an interruption, the same command resumes.

    Example: tf-rnnt train --train train.jsonl --valid valid.jsonl --out run --set predictor.kind=lstm
    """
    from tf_rnnt.config import DEFAULT_PRESET, Config
    from tf_rnnt.data.corpus import read_corpus
    from tf_rnnt.train.tf_config import read_task

    if preset and config_file:
        raise click.UsageError("give --preset or --config, not both; a config can name its `preset`")
    if preset and init:
        raise click.UsageError("give --preset or --init, not both; a model has its own settings")
    if new_vocabulary and not init:
        raise click.UsageError("--new-vocabulary requires --init")
    read_task()  # rejects an invalid TF_CONFIG before any slow work
    overrides = dict(map(_parse_setting, settings))
    if epochs is not None:
        overrides["training.epochs"] = epochs
    if freeze_encoder:
        overrides["training.freeze_encoder"] = True

    def apply_overrides(base: Config) -> Config:
        config = Config.from_file(config_file, base if init else None) if config_file else base
        return config.changed(overrides)

    source, defaults = None, Config.from_preset(preset or DEFAULT_PRESET)
    if init:
        from tf_rnnt.loading import load_keras_model
        from tf_rnnt.models.fine_tuning import create_fine_tuner
        from tf_rnnt.train.cluster import connect_cluster

        connect_cluster()  # before loading weights initialises TensorFlow's devices
        source = load_keras_model(init)
        get_defaults = create_fine_tuner(source).get_default_config
        is_frozen = apply_overrides(get_defaults(False, new_vocabulary)).training.freeze_encoder
        defaults = get_defaults(is_frozen, new_vocabulary)
    config = apply_overrides(defaults)
    utterances = read_corpus(*data, skip=skip_bad)
    validation = read_corpus(*valid, skip=skip_bad) if valid else None

    from tf_rnnt.train import run  # last, since TensorFlow takes seconds to load

    click.echo(run.train(config, utterances, validation, out, source, new_vocabulary, skip_bad))


def _parse_setting(setting: str) -> tuple[str, object]:
    from tf_rnnt.config import parse_yaml

    key, equals, value = setting.partition("=")
    try:
        if not equals:
            raise InputError("expected KEY=VALUE, such as encoder.blocks=6")
        return key.strip(), parse_yaml(value)
    except InputError as error:
        raise InputError(f"--set {setting}: {error}") from error
