import io
import os
import pickle
import re
import zipfile

import pytest

from tf_rnnt.errors import InputError
from tf_rnnt.importers.checkpoint import import_model


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("target", "nemo.collections.asr.models.EncDecCTCModelBPE"),
        ("tokenizer.type", "agg"),
        ("preprocessor.normalize", "per_feature"),
        ("preprocessor.window_size", 0.02),
        ("encoder.att_context_style", "regular"),
        ("encoder.att_context_size", [-1, -1]),
        ("encoder.att_context_size", [[6, 2], [3, 0]]),
        ("encoder.att_context_size", "wide"),
        ("encoder.conv_norm_type", "batch_norm"),
        ("encoder.conv_context_size", None),
        ("encoder.subsampling", "striding"),
        ("encoder.n_layers", "${depth}"),
        ("encoder.unknown_setting", True),
        ("decoder.prednet.rnn_hidden_size", 2048),
        ("joint.num_extra_outputs", 5),
        ("joint.jointnet.activation", "sigmoid"),
        ("loss.loss_name", "tdt"),
        ("decoding.greedy.max_symbols", 3),
    ],
)
def test_a_setting_that_is_not_implemented_is_refused_by_name(write_altered_nemo, name, value):
    with pytest.raises(InputError, match=re.escape(f"altered.nemo: `{name}`")):
        import_model(write_altered_nemo({name: value}))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"encoder.n_layers": 1}, "contain encoder.layers.1."),
        ({"encoder.n_layers": 3}, "lack encoder.layers.2."),
        ({"encoder.use_bias": False}, "contain encoder.layers.0.*bias"),
        ({"encoder.d_model": 2048}, "shape mismatch"),
        ({"decoder.prednet.pred_hidden": 8192}, "shape mismatch for `decoder.prediction.embed.weight`"),
        ({"encoder.n_heads": 4}, "shape mismatch for `.*pos_bias_u`"),
    ],
)
def test_weights_must_match_the_settings(write_altered_nemo, settings, message):
    with pytest.raises(InputError, match=message):
        import_model(write_altered_nemo(settings))


def test_a_plain_model_may_keep_a_ctc_section(write_altered_nemo):
    path = write_altered_nemo({"target": "nemo.collections.asr.models.EncDecRNNTBPEModel"})
    assert import_model(path).config.loss.ctc_weight == 0


def serialize_checkpoint(value):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("model/data.pkl", pickle.dumps(value))
    return file.getvalue()


def test_no_code_is_run_from_the_file(write_altered_nemo, tmp_path):
    class DirectoryCreator:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(InputError, match=r"pickle imports \w+.mkdir"):
        import_model(
            write_altered_nemo(model_weights=lambda _: serialize_checkpoint({"weight": DirectoryCreator()}))
        )
    with pytest.raises(InputError, match=r"model_config\.yaml"):
        import_model(
            write_altered_nemo(
                model_config=lambda _: f"!!python/object/apply:os.mkdir [{tmp_path}/ran]".encode()
            )
        )
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({"model_weights": lambda _: None}, "lacks model_weights.ckpt"),
        ({"model_weights": lambda content: content[:5000]}, "weights are damaged"),
        ({"model_weights": lambda _: serialize_checkpoint([1])}, "not a plain dictionary"),
        ({"model_config": lambda _: b"- a list"}, "contains no settings"),
        ({"tokenizer.model": lambda _: b"text"}, "not a SentencePiece model"),
    ],
)
def test_a_damaged_member_is_named(write_altered_nemo, edits, message):
    with pytest.raises(InputError, match=message):
        import_model(write_altered_nemo(**edits))


@pytest.mark.parametrize("byte_count", [0, 100, 40_000])
def test_an_incomplete_download_is_refused(write_altered_nemo, fixture_directory, tmp_path, byte_count):
    for complete_path in (fixture_directory / "hybrid.nemo", write_altered_nemo()):
        (tmp_path / "truncated.nemo").write_bytes(complete_path.read_bytes()[:byte_count])
        with pytest.raises(InputError, match=r"truncated\.nemo: "):
            import_model(tmp_path / "truncated.nemo")
