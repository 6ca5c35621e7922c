"""A GGUF file as a model, from its header."""
