"""llama.cpp. Paths in these comments are its own, at build 9222."""
