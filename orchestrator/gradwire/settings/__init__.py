"""From files and overrides to validated experiments."""
