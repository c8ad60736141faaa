"""The unidirectional and bidirectional LSTM encoders."""
