"""The edge client: a node that only dials out."""
