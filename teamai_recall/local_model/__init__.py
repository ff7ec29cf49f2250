"""The background process that serves an ONNX bundle."""
