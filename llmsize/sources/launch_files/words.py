"""What is found in a launch file."""

from collections.abc import Mapping
from typing import NamedTuple


class Word(NamedTuple):
    text: str
    """Quotes removed and known variables replaced. An unknown part stays as typed."""
    line: int = 0
    """Where its first character is written, from 1. It is 0 for a word from argv."""
    unknown: str = ""
    """The first variable or substitution in it that cannot be known, as typed."""
    defaulted: tuple[str, ...] = ()
    """The variables in it that the file does not set, and gives defaults for."""


class Command(NamedTuple):
    words: tuple[Word, ...]
    """The program and its arguments, or the arguments alone where an image names the program."""
    environment: Mapping[str, Word]
    image: str = ""
    gpus: int | None = None
    """How many the container is given, where a number is stated."""
    replicas: int = 1
    name: str = ""
    """Of the Compose service or the Kubernetes container."""
