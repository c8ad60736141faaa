"""Word n-gram language models: ARPA files, Kneser-Ney estimation and lookup."""
