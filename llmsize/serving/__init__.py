"""Serving: what an engine allocates on each GPU, and how fast it runs."""
