"""Serving engines. Each owns its options, constants, placement, obstacles and command line."""
