"""The unattended service: one lane, from its camera to its controller."""
