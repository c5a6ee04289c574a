"""The wheel detector: feature planes, the model and the scan."""
