"""Ways to make float32 tensors smaller on the wire, one to a file."""
