"""File formats. Each becomes a `Source`: the names of its columns, and batches of its cells."""
