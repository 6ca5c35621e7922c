"""Rules for model files, and running them over files and folders."""
