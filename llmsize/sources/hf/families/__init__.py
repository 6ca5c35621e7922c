"""One small function for each `model_type`, in a file for each lineage."""
