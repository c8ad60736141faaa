"""Every feature, through the command line and the Python API, at two input sizes."""
