import wave

import numpy as np
import pytest


@pytest.fixture
def write(tmp_path):
    """Return a function that writes under `tmp_path`: a string as text, or a number as seconds of audio."""

    def write_file(name, content=1.0):
        file = tmp_path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            file.write_bytes(content.encode())
            return file
        with wave.open(str(file), "wb") as audio:
            audio.setparams((1, 2, 16_000, 0, "NONE", ""))
            audio.writeframes(np.arange(round(content * 16_000)).astype("<i2").tobytes())
        return file

    return write_file
