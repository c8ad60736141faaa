# The 960 hours of LibriSpeech, on GPUs. These settings are a starting point: the run has never been finished.
preset: conformer-large
loss: {kind: pruned}
# A corpus of this size needs less trimming and joining than a small one.
augment: {trim_probability: 0.3, join_probability: 0.1, ramp_steps: 10000}
training: {epochs: 100, batch_seconds: 1200, accumulation_steps: 4, average_momentum: 0.9999}
