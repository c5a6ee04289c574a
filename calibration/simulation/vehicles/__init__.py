"""What passes the camera, described in metres."""
