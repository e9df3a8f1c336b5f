"""What a report shows, a topic to a file. A block with nothing to show is left out."""
