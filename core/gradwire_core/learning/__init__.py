"""The mathematics. Nothing here knows of gRPC."""
