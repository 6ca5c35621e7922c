"""One file for each lineage: its importers, its exporters and their `Family` records."""
