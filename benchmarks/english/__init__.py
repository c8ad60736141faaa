"""The `english` model compared with transformers."""
