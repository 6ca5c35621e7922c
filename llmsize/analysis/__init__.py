"""Pure functions from a model to typed results. They read the inventory, and know no family."""
