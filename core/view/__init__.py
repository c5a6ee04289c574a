"""Whether the camera still shows what it was calibrated on, and well enough to count."""
