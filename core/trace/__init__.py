"""A record of what the counter was and saw, from which a count can be repeated exactly."""
