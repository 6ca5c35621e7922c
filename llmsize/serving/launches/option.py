"""The `--from` option. The readers are imported only when it is given."""

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Annotated

from llmsize.request import Option, Request
from llmsize.serving.launches.launch import Launch
from llmsize.specs.model import Model


def _parse_launch(value: object) -> Launch:
    from llmsize.serving.launches.finding import only_launch

    return only_launch(value)


class LaunchOption(Request):
    from_file: Annotated[
        Launch | None,
        Option(
            _parse_launch,
            "FILE",
            "Read the settings from a launch script, Dockerfile, systemd unit, Compose or "
            "Kubernetes file, engine config or start-up log. - is standard input.",
            flag="from",
            accepts=str | PathLike[str] | Sequence[str],
        ),
    ] = None

    def default_model(self, read: Callable[[str | None], Model]) -> Model:
        if not self.from_file:
            return read(None)
        from llmsize.serving.launches.reading import launched_model

        return launched_model(self.from_file, read)
