"""The entry point of `llmsize` and of `python -m llmsize`."""

import atexit
import gc


def launch() -> int:
    # Start-up makes some 100,000 objects that live until the end. Collecting among them, as they
    # are made and again at exit, takes a fifth of a short command's time.
    gc.set_threshold(150_000)
    atexit.register(gc.freeze)
    from llmsize.cli.main import main

    return main()


if __name__ == "__main__":
    raise SystemExit(launch())
