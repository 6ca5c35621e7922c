"""The `llmsize` program: finds the command, runs it, and turns errors into one line."""

import io
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from llmsize import __version__
from llmsize.cli.groups import flattened
from llmsize.cli.output import SWITCH, complain
from llmsize.errors import LlmsizeError

BAD_CALL = 2

# Each name is a module here with a `command` function. Its value is its heading in --help.
COMMANDS = {
    "count": "Size a model",
    "kvcache": "Size a model",
    "flops": "Size a model",
    "rope": "Size a model",
    "compare": "Size a model",
    "weights": "Size a model",
    "fit": "Plan for hardware",
    "speed": "Plan for hardware",
    "train": "Plan for hardware",
    "design": "Design and guard",
    "check": "Design and guard",
    "validate": "Design and guard",
    "spec": "Look up",
    "presets": "Look up",
    "gpus": "Look up",
}


def main(args: Sequence[str] | None = None) -> int:
    args = list(sys.argv[1:] if args is None else args)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Loading only the command that was asked for keeps start-up short.
    app = build_app(args[:1] if args[:1] and args[0] in COMMANDS else list(COMMANDS))
    try:
        return app(args or ["--help"], prog_name="llmsize", standalone_mode=False) or 0
    except LlmsizeError as error:
        complain("error", str(error))
    except OSError as error:  # Readers word their own failures, so this is mostly the output's.
        complain("error", str(error))
    except typer.TyperException as error:
        command = f"llmsize {args[0]}" if args[0] in COMMANDS else "llmsize"
        complain("error", f"{error.format_message().rstrip('.')} (see `{command} --help`)")
    return BAD_CALL


def build_app(commands: Sequence[str]) -> typer.Typer:
    app = typer.Typer(
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name in commands:
        command = import_module(f"llmsize.cli.{name}").command
        app.command(name, rich_help_panel=COMMANDS[name])(flattened(command))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"llmsize {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version",
            callback=_show_version,
            is_eager=True,
            metavar=SWITCH,
            help="Show the version.",
        ),
    ] = False,
) -> None:
    """Parameters, FLOPs, cache, memory and speed of language models.

    Give any command a preset, a YAML spec, a config.json or a Hub id:

    llmsize count llama3-8b
    """
