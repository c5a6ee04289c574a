"""From a scene in metres to the frames of a camera."""
