"""The wav2vec 2.0 encoder."""
