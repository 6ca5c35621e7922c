"""How a launch line names a checkpoint."""

import shlex

from llmsize.sources.hub_ids import parse_hub_id
from llmsize.specs.model import Model

UNKNOWN_CHECKPOINT = "PATH_TO_CHECKPOINT"


def checkpoint_and_revision(model: Model) -> tuple[str, str | None]:
    """Its repository or path, as a word for a shell, and the revision if one was asked for."""
    where = model.origin.checkpoint or model.source or UNKNOWN_CHECKPOINT
    if isinstance(where, str) and (hub_id := parse_hub_id(where)):
        return hub_id.repository, hub_id.revision
    return path_argument(where), None


def path_argument(path: object) -> str:
    """A path for a command line, which neither the shell nor the engine takes for anything else."""
    text = str(path)
    return shlex.quote(f"./{text}" if text.startswith("-") else text)
