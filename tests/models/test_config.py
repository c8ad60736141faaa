import pytest

from tf_rnnt.config import Config, list_presets
from tf_rnnt.errors import InputError


def test_a_file_changes_its_preset(tmp_path):
    (tmp_path / "a.yaml").write_text(
        "\ufeffpreset: conformer-large\r\ntraining: {learning_rate: 3e-4}\r\n", "utf-8"
    )
    config = Config.from_file(tmp_path / "a.yaml")
    assert (config.encoder.blocks, config.encoder.dropout, config.training.learning_rate) == (17, 0.1, 3e-4)


def test_a_preset_does_not_replace_a_trained_models_settings(tmp_path):
    (tmp_path / "a.yaml").write_text("preset: lstm")
    with pytest.raises(InputError, match="remove the `preset`"):
        Config.from_file(tmp_path / "a.yaml", base=Config())


@pytest.mark.parametrize("kind", [{"encoder.kind": "lstm"}, {"encoder": {"kind": "lstm"}}])
def test_the_order_of_changes_does_not_matter(kind):
    encoder = Config().changed({"encoder.width": 64} | kind).encoder
    assert (encoder.width, encoder.layers) == (64, 2)


@pytest.mark.parametrize("name", list_presets())
def test_a_preset_round_trips_through_a_dictionary(name):
    config = Config.from_preset(name)
    assert Config().changed(config.to_dict()) == config


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("encoder: {blokcs: 2}", "encoder.blokcs"),
        ("encodr: {blocks: 2}", "encodr"),
        ("encoder: {blocks: many}", "encoder.blocks"),
        ("encoder: {chunk_ms: 50}", "multiple of the 40 ms"),
        ("training: {seed: 2024-13-45}", "month"),
        ("encoder: 3", "is a section"),
        ("encoder: {blocks: 2}\nencoder: {heads: 2}", "twice"),
        ("preset: huge", "no preset 'huge'"),
        ("- a list", "expected sections"),
        ("encoder: !!python/object/apply:os.getcwd []", "constructor"),
    ],
)
def test_an_invalid_config_reports_the_cause(tmp_path, text, cause):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InputError, match=f"a.yaml: .*{cause}"):
        Config.from_file(tmp_path / "a.yaml")
