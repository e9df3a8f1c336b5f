"""The coordinator's part in privacy: its accounts, and what it measures."""
