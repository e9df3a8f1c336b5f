"""A participant's life, and the parts that more than one role uses."""
