"""Simulated traffic with its truth."""
