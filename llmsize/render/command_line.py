"""A launch line, broken to fit a terminal."""

import re

# A flag with its values, in which a quoted part may hold anything.
_FLAG = re.compile(r""" ?((?:'[^']*'|"[^"]*"|(?! --).)+)""", re.DOTALL)


def wrapped_command(command: str, width: int = 76) -> list[str]:
    """Broken before flags, but never inside quotes."""
    first, *flags = _FLAG.findall(command)
    lines = [first]
    for word in flags:
        if len(lines[-1]) + len(word) < width:
            lines[-1] += f" {word}"
        else:
            lines[-1] += " \\"
            lines.append(f"  {word}")
    return lines
