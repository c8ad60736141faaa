"""Write the recipe's three manifests into a clone of cmusphinx/an4: `python training/an4/split.py AN4`."""

import json
import sys
from pathlib import Path

from tf_rnnt.data.corpus import read_corpus
from tf_rnnt.files import write_atomically

VALID_SPEAKERS = {"fejs", "fmjd", "ftal", "mcen", "mdxs", "mjes", "mmsh", "msjr"}


def main(an4: Path) -> None:
    official_train = read_corpus(an4 / "etc" / "an4_train.transcription")
    splits = {
        "train": [utterance for utterance in official_train if utterance.speaker not in VALID_SPEAKERS],
        "valid": [utterance for utterance in official_train if utterance.speaker in VALID_SPEAKERS],
        "test": read_corpus(an4 / "etc" / "an4_test.transcription"),
    }
    for name, utterances in splits.items():
        rows = [
            {"audio_filepath": utterance.audio.relative_to(an4).as_posix(), "text": utterance.text}
            for utterance in utterances
        ]
        with write_atomically(an4 / f"{name}.jsonl") as temporary_path:
            temporary_path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
        print(f"{name}.jsonl: {len(rows)} utterances")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
