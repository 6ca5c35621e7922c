"""What the reports of `fit`, `speed` and `pick` share."""

import re

_COMMAND_WIDTH = 76


def machine_words(gpu: str, num_gpus: int, replicas: int = 1) -> str:
    """From a result's fields of those names."""
    if not num_gpus:
        return "the CPU"
    words = gpu.replace(",", " + ") if "," in gpu else f"{num_gpus} x {gpu}"
    return f"{words} in {replicas} replicas" if replicas > 1 else words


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
