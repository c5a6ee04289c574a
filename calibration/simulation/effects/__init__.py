"""Night, weather and all else that a real lane adds to plain traffic in daylight."""
