"""What a node's rows give away, and what limits it."""
