"""A trained model as one ONNX file, in standard operators."""
