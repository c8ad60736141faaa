"""Loss and gradient, compared with torchaudio, TensorFlowASR and k2 in `*_backend` worker modules."""
