"""What a model is: typed parts, and the YAML shorthand for them. Nothing here counts."""
