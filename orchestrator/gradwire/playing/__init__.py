"""A run's rounds, among participants that come and go."""
