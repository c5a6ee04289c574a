"""Measures in metres, and the tables that turn them into toll classes."""
