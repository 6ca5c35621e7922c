"""The entry point of `llmsize` and of `python -m llmsize`."""

import atexit
import gc
import os
import signal

INTERRUPTED = 130


def launch() -> int:
    # As a KeyboardInterrupt, Ctrl-C would print a traceback wherever typer is not there to catch
    # it, as during the imports. Nothing is written but the answer, so there is nothing to undo.
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, lambda number, frame: os._exit(INTERRUPTED))
    # Start-up makes some 100,000 objects that live until the end. Collecting among them, as they
    # are made and again at exit, takes a fifth of a short command's time.
    gc.set_threshold(150_000)
    atexit.register(gc.freeze)
    # Pydantic would read every installed package's metadata, to look for plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    from llmsize.cli.main import main

    return main()


if __name__ == "__main__":
    raise SystemExit(launch())
