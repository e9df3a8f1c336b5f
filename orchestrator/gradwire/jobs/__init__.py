"""An experiment with its rows and model, and what follows from them before any training."""
