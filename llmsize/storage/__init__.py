"""How weights are stored: a format for each tensor, as a layer over the inventory."""
