"""Finding the GPUs and the RAM of this machine. Only `auto` and `cpu` import it."""
