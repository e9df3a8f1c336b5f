"""From what participants report to a run's tables and summary."""
