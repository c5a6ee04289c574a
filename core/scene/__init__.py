"""What the pictures say besides wheels: where the background is hidden, and how far things moved."""
