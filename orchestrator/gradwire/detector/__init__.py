"""A trained model at work: scoring new rows, here or as an ONNX file elsewhere."""
