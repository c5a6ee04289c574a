"""The outside world: video, files, the serial link and the command line."""
