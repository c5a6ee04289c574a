"""The serial line to the lane controller."""
