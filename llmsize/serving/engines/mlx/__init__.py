"""MLX, as `mlx_lm.server` runs it on one Mac."""
