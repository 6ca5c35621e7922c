"""Whether a real torch model agrees with the arithmetic. torch is imported only on a call."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Annotated, Any

from llmsize.errors import LlmsizeError
from llmsize.request import Option, Request, one_of, switch
from llmsize.result import Result
from llmsize.specs.model import Model
from llmsize.validation.checks import Check, Outcome, Progress

DEVICES = ("auto", "cuda", "cpu", "meta")
_PACKAGES = {"reference": ("torch", "psutil"), "transformers": ("torch", "psutil", "transformers")}


@dataclass(frozen=True, kw_only=True)
class ValidateResult(Result):
    model: str
    ok: bool
    """Something was confirmed, and nothing disagrees but a known difference."""
    against: str
    device: str
    """Where real tensors were held, or `meta` if nowhere. Each check also names its own."""
    checks: tuple[Check, ...]


class ValidateRequest(Request):
    device: Annotated[
        str,
        Option(one_of(DEVICES), "NAME", "auto (default: CUDA if there is one), cuda, cpu, meta."),
    ] = "auto"
    against: Annotated[
        str | None,
        Option(
            one_of(_PACKAGES),
            "NAME",
            "reference (default): our own decoder. transformers: its class for the model.",
        ),
    ] = None
    train: Annotated[bool, switch("Compare a real training step's peak memory with `train`'s.")] = (
        False
    )


def validate(
    model: Model, request: ValidateRequest, *, progress: Progress | None = None
) -> ValidateResult:
    """Compare parameters, cache, FLOPs and RoPE with those of a torch model.

    `progress` is called with a line of text as each long step starts.
    """
    device, train, progress = request.device, request.train, progress or (lambda step: None)
    against = request.against or ("transformers" if train else "reference")
    if train and against == "reference":
        raise LlmsizeError("--train runs transformers' own class; leave out --against")
    if against == "transformers" and not train and model.origin.config is None:
        raise LlmsizeError(_why_no_config(model), model.origin.label)
    device = _prepare(device, against)
    if train:
        from llmsize.validation.training import against_training

        outcome = against_training(model, device, progress)
    elif against == "reference":
        from llmsize.validation.against_reference import against_reference

        outcome = against_reference(model, device, progress)
    else:
        from llmsize.validation.against_transformers import against_transformers

        outcome = against_transformers(model, device, progress)
    outcome.notes.extend(model.origin.notes)
    return _result(model.name, against, outcome, model.origin.warnings)


def measure_only(
    config: Mapping[str, Any], name: str, *, device: str = "auto", progress: Progress
) -> ValidateResult:
    """transformers' counts for a config that llmsize cannot read. They confirm nothing."""
    _prepare(device, "transformers")
    from llmsize.validation.against_transformers import counts_alone

    return _result(name, "transformers", counts_alone(config, name, progress))


def _prepare(device: str, against: str) -> str:
    if missing := [name for name in _PACKAGES[against] if not find_spec(name)]:
        raise LlmsizeError(
            f"validate needs {missing[0]}; in a clone of llmsize, run: pip install '.[validate]'"
        )
    from llmsize.validation import devices

    return devices.choose(device)


def _why_no_config(model: Model) -> str:
    hub_id = f" ({model.source})" if model.source else ""
    return (
        "--against transformers builds from a Hugging Face config as it stands; "
        f"give a config.json or a Hub id{hub_id}, without --set"
    )


def _result(
    name: str, against: str, outcome: Outcome, warnings: tuple[str, ...] = ()
) -> ValidateResult:
    statuses = {check.status for check in outcome.checks}
    real = (check.device for check in outcome.checks if check.device not in (None, "meta"))
    return ValidateResult(
        model=name,
        ok="ok" in statuses and "mismatch" not in statuses,
        against=against,
        device=next(real, None) or "meta",
        checks=tuple(outcome.checks),
        assumptions=tuple(outcome.notes),
        warnings=warnings,
    )
