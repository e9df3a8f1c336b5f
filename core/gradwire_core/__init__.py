"""What every participant shares."""
