"""What a lane keeps on disk: vehicles, what the controller is owed, and evidence."""
