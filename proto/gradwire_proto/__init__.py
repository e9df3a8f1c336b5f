"""The messages and services of both planes. `make proto` regenerates the `_pb2` modules."""
