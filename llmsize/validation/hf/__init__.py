"""Building transformers' own class for a config, and measuring it."""
