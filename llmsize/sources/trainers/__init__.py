"""The files in which other trainers give a model's shape. Each is read as its trainer builds it."""
