# Only the encoder is kept, so it trains with the cheapest loss. It is too small to overfit this much speech.
preset: ctc
augment: {ramp_steps: 20000, join_probability: 0}
training: {epochs: 6, batch_seconds: 40, learning_rate: 2e-3, warmup_steps: 500, weight_decay: 0.03}
