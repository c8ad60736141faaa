"""The Conformer and Transformer encoders."""
