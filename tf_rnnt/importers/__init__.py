"""Checkpoint file formats and the Hugging Face hub. A file supplies only data: none of its code is run."""
