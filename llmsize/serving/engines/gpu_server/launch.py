"""The parts of a launch line that vLLM and SGLang write alike."""

from collections.abc import Iterator, Mapping

from llmsize.request import Request
from llmsize.serving.deployment import Deployment, ServedModel
from llmsize.serving.engines.checkpoint_names import checkpoint_and_revision
from llmsize.serving.engines.speculation import Method

HEAD_NODE = "HEAD_NODE_ADDRESS"
NODE_RANK = "--node-rank 0"


def checkpoint_words(served: ServedModel) -> list[str]:
    """Its name or path, and then perhaps `--revision`."""
    if needs_other_checkpoint(served):
        label = served.storage.label.upper().replace("-", "_").replace(" + ", "_")
        return [f"PATH_TO_{label}_CHECKPOINT"]
    checkpoint, revision = checkpoint_and_revision(served.model)
    return [checkpoint, f"--revision {revision}"] if revision else [checkpoint]


def option_words(options: Request, flags: Mapping[str, str]) -> Iterator[str]:
    """`flags` has the engine's own flag for each option that it takes as it is."""
    for name, flag in flags.items():
        if value := getattr(options, name):
            yield flag if value is True else f"{flag} {value}"


def draft_checkpoint(deployment: Deployment, method: Method) -> str | None:
    """Not yet quoted for a shell. None for a method that loads no other checkpoint."""
    if method in ("eagle", "eagle3"):
        return f"PATH_TO_{method.upper()}_HEAD"
    if method != "draft_model":
        return None
    model = deployment.models[-1].model
    return str(model.origin.checkpoint or model.source or model.origin.label or "PATH_TO_DRAFT")


def converts_on_load(served: ServedModel) -> bool:
    return served.storage.label == "fp8" and not served.model.settings.quantization


def needs_other_checkpoint(served: ServedModel) -> bool:
    return not (served.storage.is_shipped or converts_on_load(served))


def notes(deployment: Deployment, other_nodes: str) -> Iterator[str]:
    """`other_nodes` says what to do on every node but the first."""
    engine = deployment.engine
    if needs_other_checkpoint(deployment.target):
        label = deployment.target.storage.label
        yield f"{engine.name} needs a checkpoint that is already in {label}."
    if (servers := engine.servers(deployment)) > 1:
        yield f"The line starts one server. Run {servers} of them, behind a load balancer."
    if (nodes := deployment.server_nodes) > 1:
        yield f"A server spans {nodes} nodes. {other_nodes}."
