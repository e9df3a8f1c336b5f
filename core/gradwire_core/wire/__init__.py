"""Tensors as bytes, channels and the socket meter. Nothing here knows of learning."""
