"""What the reports say about starting the engine."""

import re
from collections.abc import Iterator

from llmsize.render.report import Figure, Section
from llmsize.render.wrapping import wrapped_command
from llmsize.serving.result import ServingResult


def launch_sections(result: ServingResult) -> Iterator[Section]:
    yield from (f"{obstacle.rstrip('.')}." for obstacle in result.obstacles)
    if result.read_from:
        nothing = "no setting that " + ("is modelled" if result.unread else "changes memory")
        settings = ", ".join(result.read) or nothing
        yield f"Read from {result.read_from}, for {result.engine}: {settings}."
    if result.unread:
        yield f"Not modelled: {', '.join(result.unread)}."


def command_sections(command: str, title: str, ctx: int) -> Iterator[Section]:
    """A preset has no file, so its line for llama.cpp has a name that stands in for one."""
    yield Figure(wrapped_command(command), title)
    if stand_in := re.search(r"--model (MODEL-\S+\.gguf)", command):
        yield (
            f"{stand_in[1]} stands for your download of that quant. In Ollama, run a tag with "
            f"that quant, and set OLLAMA_CONTEXT_LENGTH={ctx}; it chooses its own placement."
        )
