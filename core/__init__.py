"""Frames in, events out. Nothing here opens a path, reads a clock or starts a thread."""
