"""Trains the model that reads each column of the picture."""
