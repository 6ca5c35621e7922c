"""Proposing shapes for a parameter budget."""
