"""Models for other runtimes: TF Serving, ONNX and LiteRT."""
