"""The model of a command that can also take it from a launch line."""

from dataclasses import dataclass
from typing import Annotated, TypeVar

import typer

from llmsize.cli.main import LINE_MARK
from llmsize.cli.models import MODEL_KINDS, Reading, complete_preset
from llmsize.errors import LlmsizeError, quoted
from llmsize.serving.launches.option import LaunchOption
from llmsize.sources.choice import ModelChoice

AnyRequest = TypeVar("AnyRequest", bound=LaunchOption)


@dataclass
class ModelOrLine(Reading):
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="MODEL",
            help=f"{MODEL_KINDS} Default: the model of --from, else $LLMSIZE_MODEL, else "
            "llama3-8b. A launch line may follow --.",
            autocompletion=complete_preset,
        ),
    ] = None

    def choice_and(self, request: AnyRequest) -> tuple[ModelChoice, AnyRequest]:
        """With the line, if there is one, as the request's `--from`."""
        names, line = self.words or [], None
        if LINE_MARK in names:
            mark = names.index(LINE_MARK)
            names, line = names[:mark], names[mark + 1 :]
        if len(names) > 1:
            raise LlmsizeError(
                f"takes one MODEL, and {quoted(names[1])} is another; put -- before a launch line"
            )
        if line and request.from_file:
            raise LlmsizeError("--from and a line after -- both give a launch; leave one out")
        if line:
            from llmsize.serving.launches.finding import only_launch

            request = request.changed(from_file=only_launch(line))
        return self.choice_of(names[0] if names else None), request
