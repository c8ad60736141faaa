# The CTC scores select the pruning band, so the additive loss is not needed.
loss: {kind: pruned, band_width: 6, additive_weight: 0}
training: {epochs: 1, batch_seconds: 60, learning_rate: 2e-4}
