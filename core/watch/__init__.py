"""Watches that a lane's inputs can still be believed."""
