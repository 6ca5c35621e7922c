"""A model lowered to weights, cache slots and work. Analyses read this, and know no family."""
