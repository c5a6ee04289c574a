"""Scoring models against labelled photos."""
