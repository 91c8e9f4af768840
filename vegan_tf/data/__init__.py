"""Photos, masks and records."""
