"""A local GGUF file as a model, from its header."""
