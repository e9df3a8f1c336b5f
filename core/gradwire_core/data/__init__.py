"""From a user's files to each node's rows: read, clean, split, encode, cache and deal."""
