"""Labelled photos, as labelling tools export them."""
