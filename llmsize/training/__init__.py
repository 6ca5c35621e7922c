"""The memory and time of training."""
