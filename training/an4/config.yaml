# Puts conformer-tiny's transducer head on the pretrained encoder.
predictor: {kind: stateless}
joiner: {kind: network}
loss: {topology: rnnt}
augment: {ramp_steps: 500, join_probability: 0.3}
training: {epochs: 100, validate_every: 10, batch_seconds: 24, learning_rate: 1e-3, warmup_steps: 200, weight_decay: 0.1}
