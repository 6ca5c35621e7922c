"""A launch line, broken to fit a terminal."""

import re

_COMMAND_WIDTH = 76


def wrapped_command(command: str) -> list[str]:
    """Broken before flags, but never inside a quoted path."""
    first, *flags = re.split(r" (?=--[^']*$)", command)
    lines = [first]
    for word in flags:
        if len(lines[-1]) + len(word) < _COMMAND_WIDTH:
            lines[-1] += f" {word}"
        else:
            lines[-1] += " \\"
            lines.append(f"  {word}")
    return lines
