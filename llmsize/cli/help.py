"""What `--help` says, from the parameters that typer holds. The manual's page is made from it too.

typer's own help gives half of 80 columns to a flag's names, and cannot put the common flags first.
"""

from collections.abc import Iterator, Sequence
from importlib import import_module
from inspect import cleandoc
from textwrap import wrap
from typing import Any, NamedTuple

from llmsize.render.wrapping import wrapped_command
from llmsize.request import MODEL_PANEL, OTHER_NAMES_PANEL, OUTPUT_PANEL

_EXAMPLE = "Example: "
_COMMON, _MORE = "Common options", "More options"
_LAST_PANELS = (_MORE, MODEL_PANEL, OUTPUT_PANEL, OTHER_NAMES_PANEL)
_NAME_WIDTH, _WIDEST = 24, 100


class Entry(NamedTuple):
    name: str
    meaning: str


class Help(NamedTuple):
    usage: str
    paragraphs: Sequence[str]
    examples: Sequence[str]
    panels: dict[str, list[Entry]]


def command_help(command: Any) -> Help:
    """A command's module may name its `COMMON_FLAGS`. By default they are those with no panel."""
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    flags = {one.opts[0]: one for one in command.params if one not in arguments}
    common = getattr(import_module(f"llmsize.cli.{command.name}"), "COMMON_FLAGS", None)
    if common is None:
        common = [name for name, one in flags.items() if not one.rich_help_panel]
    panels = {
        "Argument": [Entry(one.metavar, one.help) for one in arguments],
        _COMMON: [_entry(flags[name]) for name in common],
    }
    for name, flag in flags.items():
        if name not in common:
            panels.setdefault(flag.rich_help_panel or _MORE, []).append(_entry(flag))
    for name, flag in flags.items():
        aliases = (Entry(one, f"The same as {name}.") for one in flag.opts[1:] if one[:2] == "--")
        panels.setdefault(OTHER_NAMES_PANEL, []).extend(aliases)
    titles = [*(title for title in panels if title not in _LAST_PANELS), *_LAST_PANELS]
    words = [f"[{one.metavar}]" for one in arguments]
    return Help(
        " ".join(("llmsize", command.name, *words, "[OPTIONS]")),
        *_described(command.help),
        {title: panels[title] for title in titles if panels.get(title)},
    )


def terminal_help(command: Any, columns: int) -> str:
    described = command_help(command)
    described.panels[OUTPUT_PANEL].append(Entry("--help, -h", "Show this."))
    if not any("--engine" in one.opts for one in command.params):
        # They are vLLM's names, which work everywhere and would only puzzle here.
        described.panels.pop(OTHER_NAMES_PANEL, None)
    return _text(described, columns)


def program_help(program: Any, columns: int) -> str:
    panels: dict[str, list[Entry]] = {}
    for name, command in program.commands.items():
        question = command.help.partition("\n")[0]
        panels.setdefault(command.rich_help_panel, []).append(Entry(name, question))
    panels["Options"] = [_entry(flag) for flag in program.params]
    panels["Options"].append(Entry("--help, -h", "Show this, or after a command, its options."))
    usage = "llmsize COMMAND [MODEL] [OPTIONS]"
    return _text(Help(usage, *_described(program.help), panels), columns)


def _described(docstring: str) -> tuple[list[str], list[str]]:
    """Its paragraphs, and its examples."""
    paragraphs = [" ".join(text.split()) for text in cleandoc(docstring).split("\n\n")]
    examples = [text.removeprefix(_EXAMPLE) for text in paragraphs if text.startswith(_EXAMPLE)]
    return [text for text in paragraphs if not text.startswith(_EXAMPLE)], examples


def _entry(flag: Any) -> Entry:
    names = ", ".join([flag.opts[0], *(one for one in flag.opts[1:] if one[:2] != "--")])
    return Entry(f"{names} {flag.metavar}" if flag.metavar else names, flag.help)


def _text(described: Help, columns: int) -> str:
    width = max(2 * _NAME_WIDTH, min(columns, _WIDEST))
    examples = (f"  {line}" for one in described.examples for line in wrapped_command(one, 74))
    blocks = [
        [f"Usage: {described.usage}"],
        *(wrap(text, width, break_on_hyphens=False) for text in described.paragraphs),
        ["Examples:" if described.examples[1:] else "Example:", *examples],
        *([f"{title}:", *_lines(entries, width)] for title, entries in described.panels.items()),
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks)


def _lines(entries: Sequence[Entry], width: int) -> Iterator[str]:
    """A long name has a line to itself, so that it does not squeeze every meaning."""
    lengths = [len(entry.name) for entry in entries]
    name_width = max((length for length in lengths if length <= _NAME_WIDTH), default=_NAME_WIDTH)
    for name, meaning in entries:
        if len(name) > name_width:
            yield f"  {name}"
            name = ""
        for line in wrap(meaning, width - name_width - 4, break_on_hyphens=False):
            yield f"  {name:<{name_width}}  {line}"
            name = ""
