"""Checking the arithmetic against real torch models. Only this package imports torch."""
