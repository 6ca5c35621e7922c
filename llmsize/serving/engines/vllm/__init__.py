"""vLLM. Paths in these comments are under `vllm/` in its release 0.35."""
