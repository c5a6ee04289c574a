"""What is done before a lane counts: geometry, training, evaluation and simulation."""
