"""Draw the README's chart from suites' `--json` output: `python -m benchmarks.chart RESULTS.json...`."""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.worker import ROOT

OUTPUT_PATH = ROOT / "docs" / "pictures" / "speed.png"
# Bar label -> (work, peer) of its result. These are the like-for-like rows of the README's table.
# Serial and interpreted CPU losses are excluded, since a ratio against them overstates the speedup.
TRAINING_METRIC = "s of audio a second"
ENGLISH_WORKLOAD = "30 s file, threads: 1: real-time factor"
NEMO_PEER = "NeMo with torchaudio's loss"
BARS = {
    "Loss from logits / TensorFlowASR": ("logits, reference: ms", "TensorFlowASR"),
    "Pruned loss / k2": ("pruned, reference: ms", "k2"),
    "Pruned loss, small changing shapes / k2": ("pruned, 100 changing shapes: ms", "k2"),
    "Training, 15M weights / TensorFlowASR": (f"larger: {TRAINING_METRIC}", "TensorFlowASR"),
    "Training, 1.2M weights / TensorFlowASR": (f"small: {TRAINING_METRIC}", "TensorFlowASR"),
    "Training, 15M weights / NeMo, compiled loss": (f"larger: {TRAINING_METRIC}", NEMO_PEER),
    "Training, 1.2M weights / NeMo, compiled loss": (f"small: {TRAINING_METRIC}", NEMO_PEER),
    "Streaming, 160 ms chunks / sherpa-onnx": ("160 ms: real-time factor", "sherpa-onnx"),
    "Streaming, 560 ms chunks / sherpa-onnx": ("560 ms: real-time factor", "sherpa-onnx"),
    "english / transformers, int8": (ENGLISH_WORKLOAD, "transformers, int8"),
    "english / transformers, bfloat16": (ENGLISH_WORKLOAD, "transformers, bfloat16"),
}
TICKS = (0.5, 1, 2, 5, 10)


def main(*paths: str) -> None:
    results = [result for path in paths for result in json.loads(Path(path).read_bytes())]
    ratio_by_key = {(result["work"], result["peer"]): result["ratio"] for result in results}
    if missing := [label for label, key in BARS.items() if ratio_by_key.get(key) is None]:
        sys.exit(f"{__doc__}\nNo results for: {'; '.join(missing)}")
    ratios = [ratio_by_key[key] for key in BARS.values()]

    figure = Figure(figsize=(8, 3.8), layout="constrained")
    axes = figure.subplots()
    colours = ["tab:blue" if ratio >= 1 else "tab:orange" for ratio in ratios]
    bars = axes.barh(list(BARS), [ratio - 1 for ratio in ratios], left=1, color=colours)
    axes.bar_label(bars, [f"{ratio:.1f}" for ratio in ratios], padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    limits = min(TICKS[0], min(ratios) / 1.4), 1.4 * max(ratios)
    axes.set(xscale="log", xlim=limits, xlabel="Times the peer's speed, on a CPU")
    axes.set_xticks(TICKS, [f"{tick:g}" for tick in TICKS])
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(OUTPUT_PATH, dpi=110)


if __name__ == "__main__":
    main(*sys.argv[1:])
