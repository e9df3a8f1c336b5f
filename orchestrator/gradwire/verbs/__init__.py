"""What users call: each command's work, as a function."""
