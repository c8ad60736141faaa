"""Import a published model from any supported file format."""

import copy
from collections import deque
from contextlib import closing, nullcontext
from pathlib import Path

from tf_rnnt.errors import InputError
from tf_rnnt.importers.hub import resolve_source
from tf_rnnt.importers.nemo_archive import NemoArchive
from tf_rnnt.importers.transformers_directory import TransformersDirectory
from tf_rnnt.models.importing import find_importer_class
from tf_rnnt.models.transducer import Transducer
from tf_rnnt.models.weights import assign_weights


def import_model(source: str | Path, keep_case_and_punctuation: bool = False) -> Transducer:
    """Import a model from a `.nemo` file, a directory or a Hugging Face name.

    ```python
    import_model("facebook/wav2vec2-base-960h").save("model.keras")
    ```

    `keep_case_and_punctuation` applies to fine-tuning and scoring. It does not change the tokens that the
    model emits. `docs/pretrained.md` lists the supported architectures.
    """
    return import_checkpoint(*resolve_source(source), keep_case_and_punctuation)


def import_checkpoint(path: Path, origin: dict[str, str], keep_case_and_punctuation: bool) -> Transducer:
    """Import the local checkpoint at `path`. `origin` becomes that section of the model's config."""
    try:
        context = nullcontext(TransformersDirectory(path)) if path.is_dir() else closing(NemoArchive(path))
        with context as files:
            importer_class = find_importer_class(files.settings, files.type_setting)
            importer = importer_class(files, keep_case_and_punctuation)
        # A dry run validates every tensor first, so that a small file cannot allocate a huge model.
        deque(importer.map_weights(copy.copy(importer.tensors)), maxlen=0)
        changes = {"origin": origin, "text.keep_case_and_punctuation": keep_case_and_punctuation}
        model = Transducer(importer.config.changed(changes), importer.tokenizer)
        assign_weights(model, importer.map_weights(importer.tensors))
        importer.calibrate_model(model)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return model
