"""The live page: a read-only view of a running lane, for a technician on site."""
