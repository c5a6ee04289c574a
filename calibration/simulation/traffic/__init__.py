"""Who is where at what time, and the truth that follows from it."""
