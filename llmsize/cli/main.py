"""The `llmsize` program: finds the command, runs it, and turns errors into one line."""

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from shutil import get_terminal_size
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from llmsize import __version__
from llmsize.cli.flags import flattened
from llmsize.cli.output import complain
from llmsize.errors import LlmsizeError
from llmsize.request import flag_of, option_meant_by

BAD_CALL = 2
LINE_MARK = "--"
_TAKE_A_LINE = ("fit", "speed")

# Each name is a module here with a `command` function. Its value is its heading in --help.
COMMANDS = {
    "show": "Understand a model",
    "count": "Understand a model",
    "kvcache": "Understand a model",
    "flops": "Understand a model",
    "rope": "Understand a model",
    "weights": "Understand a model",
    "compare": "Understand a model",
    "pick": "Plan for hardware",
    "fit": "Plan for hardware",
    "speed": "Plan for hardware",
    "plan": "Plan for hardware",
    "train": "Plan for hardware",
    "design": "Design and guard",
    "check": "Design and guard",
    "validate": "Design and guard",
    "spec": "Look up",
    "presets": "Look up",
    "gpus": "Look up",
}


class _Subcommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except typer.TyperException as error:
            typed = getattr(error, "option_name", "")
            names = [one.name for one in self.params]
            if meant := option_meant_by(typed.lstrip("-").replace("-", "_"), names):
                raise LlmsizeError(f"there is no {typed}; did you mean {flag_of(meant)}?") from None
            raise

    def get_help(self, ctx: Any) -> str:
        from llmsize.cli.help import terminal_help

        return terminal_help(self, get_terminal_size().columns)


class _Program(TyperGroup):
    def get_help(self, ctx: Any) -> str:
        from llmsize.cli.help import program_help

        return program_help(self, get_terminal_size().columns)


def main(args: Sequence[str] | None = None) -> int:
    args = list(sys.argv[1:] if args is None else args)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A file is UTF-8 whatever the locale, so that `spec > mine.yaml` reads back.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    # Loading only the command that was asked for keeps start-up short.
    app = build_app(args[:1] if args[:1] and args[0] in COMMANDS else list(COMMANDS))
    if args[:1] and args[0] in _TAKE_A_LINE and LINE_MARK in args:
        args = _with_line_marked(args)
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


def _with_line_marked(args: list[str]) -> list[str]:
    """typer drops the first --, so a second one shows the command where a launch line starts."""
    start = args.index(LINE_MARK) + 1
    is_model = len(args) == start + 1 and (" " not in args[start] or os.path.exists(args[start]))  # noqa: PTH110
    return args if is_model else [*args[:start], LINE_MARK, *args[start:]]


def build_app(commands: Sequence[str]) -> typer.Typer:
    app = typer.Typer(
        cls=_Program,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name in commands:
        command = import_module(f"llmsize.cli.{name}").command
        app.command(name, cls=_Subcommand, rich_help_panel=COMMANDS[name])(flattened(command))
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
            help="Show the version.",
        ),
    ] = False,
) -> None:
    """Parameters, FLOPs, cache, memory and speed of language models.

    MODEL is a preset, a YAML spec, a config.json, a Hugging Face id or a GGUF file.

    Example: llmsize count llama3-8b

    Example: llmsize pick

    Example: llmsize fit qwen3-32b --gpu h100 --ctx 32k
    """
