"""Sizes past which a table is more likely misread than meant."""

MAX_COLUMNS = 5_000
MAX_CATEGORIES = 1_000  # in one column
MAX_CLASSES = 1_000
MAX_GROUPS = 1_000  # values of the column that names the nodes
MAX_FEATURES = 10_000  # after one-hot encoding
