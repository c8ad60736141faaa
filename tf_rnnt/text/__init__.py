"""Normalisation, subword encoding, detokenisation and error rates."""
