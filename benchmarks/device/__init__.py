"""On-device recognition compared with sherpa-onnx, and model import compared with NeMo."""
