"""Generate with transformers two tiny wav2vec 2.0 models, and their logits for `speech.npy`.

Run it where transformers and PyTorch are installed: `python tests/importers/make_wav2vec2_fixture.py`.
"""

import json
from pathlib import Path

import numpy as np
import torch
import transformers

FIXTURES = Path(__file__).parent / "fixtures"
SIZES = {
    "conv_dim": [8] * 7,
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_attention_heads": 2,
    "num_hidden_layers": 2,
    "num_conv_pos_embedding_groups": 2,
    "vocab_size": 8,
}
VARIANTS = {
    "group": {"num_conv_pos_embeddings": 16},
    "layer": {
        "num_conv_pos_embeddings": 7,
        "feat_extract_norm": "layer",
        "do_stable_layer_norm": True,
        "conv_bias": True,
    },
}
VOCABULARY = {"A": 0, "B": 1, "C": 2, "|": 3, "<unk>": 4, "<pad>": 5, "<s>": 6, "</s>": 7}
SAMPLE_COUNT = 80 + 16_000  # one second of frames

for name, settings in VARIANTS.items():
    torch.manual_seed(0)
    model = transformers.Wav2Vec2ForCTC(transformers.Wav2Vec2Config(**SIZES, **settings)).eval()
    features = transformers.Wav2Vec2FeatureExtractor()
    with torch.no_grad():
        for weight in model.parameters():  # biases of 0 and norm scales of 1 would hide a bug
            weight += 0.2 * torch.randn_like(weight)
        speech = np.load(FIXTURES / "speech.npy")[:SAMPLE_COUNT] / np.float32(32768)
        logits = model(**features(speech, sampling_rate=16_000, return_tensors="pt")).logits[0]
    directory = FIXTURES / f"wav2vec2-{name}"
    model.save_pretrained(directory)
    features.save_pretrained(directory)
    (directory / "vocab.json").write_text(json.dumps(VOCABULARY))
    np.save(directory / "logits.npy", logits.numpy())
