"""What the reports of `fit`, `speed` and `pick` share."""

import re

from llmsize.serving.result import ServingResult

_COMMAND_WIDTH = 76


def machine_words(result: ServingResult) -> str:
    if not result.num_gpus:
        return "the CPU"
    words = f"{result.num_gpus} x {result.gpu}"
    if "," in result.gpu:
        words = result.gpu.replace(",", " + ")
    return f"{words} in {result.replicas} replicas" if result.replicas > 1 else words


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
