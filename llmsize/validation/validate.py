"""Whether a real torch model agrees with the arithmetic. torch is imported only on a call."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Annotated, Any

from llmsize.errors import LlmsizeError
from llmsize.request import Option, Request, one_of, switch
from llmsize.result import ModelResult
from llmsize.specs.model import Model
from llmsize.validation.checks import Check, Outcome, Progress

DEVICES = ("auto", "cuda", "cpu", "meta")
_PACKAGES = {"reference": ("torch", "psutil"), "transformers": ("torch", "psutil", "transformers")}


@dataclass(frozen=True, kw_only=True)
class ValidateResult(ModelResult):
    ok: bool
    """What was asked for was measured, and nothing disagrees but a known difference."""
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
    against = request.against or ("transformers" if request.train else "reference")
    if request.train and against == "reference":
        raise LlmsizeError("--train runs transformers' own class; leave out --against")
    device = _prepare(request.device, against)
    from llmsize.validation.devices import own_generators

    with own_generators(device):
        outcome = _outcome(model, against, request.train, device, progress or (lambda step: None))
    outcome.notes.extend(model.origin.notes)
    result = _result(model.name, against, outcome, model.origin.warnings, model.origin.overrides)
    # Counts on the meta device must not pass for what was asked: a run on a GPU, or a real step.
    is_asked = request.device == "cuda" or (request.device == "cpu" and request.train)
    if is_asked and result.device != device:
        warning = f"nothing was measured on {device}, which was asked for"
        return replace(result, ok=False, warnings=(*result.warnings, warning))
    return result


def _outcome(model: Model, against: str, train: bool, device: str, progress: Progress) -> Outcome:
    if against == "reference":
        from llmsize.validation.against_reference import against_reference

        return against_reference(model, device, progress)
    from llmsize.validation.hf.subject import subject_of

    subject = subject_of(model)
    if train:
        from llmsize.validation.against_training import against_training

        checks, notes = against_training(subject.model, device, progress)
    else:
        from llmsize.validation.against_transformers import against_transformers

        checks, notes = against_transformers(subject, device, progress)
    return Outcome(checks, [*subject.notes, *notes])


def measure_only(
    config: Mapping[str, Any], name: str, why: str, *, device: str = "auto", progress: Progress
) -> ValidateResult:
    """transformers' counts for a config that llmsize cannot read. They confirm nothing."""
    _prepare(device, "transformers")
    from llmsize.validation.against_transformers import counts_alone

    return _result(
        name,
        "transformers",
        counts_alone(config, name, progress),
        (f"{name}: {why}, so nothing was confirmed",),
    )


def _prepare(device: str, against: str) -> str:
    if missing := [name for name in _PACKAGES[against] if not find_spec(name)]:
        raise LlmsizeError(
            f"validate needs {missing[0]}; in a clone of llmsize, run: pip install '.[validate]'"
        )
    from llmsize.validation import devices

    return devices.choose(device)


def _result(
    name: str,
    against: str,
    outcome: Outcome,
    warnings: tuple[str, ...],
    overrides: tuple[str, ...] = (),
) -> ValidateResult:
    statuses = {check.status for check in outcome.checks}
    real = (check.device for check in outcome.checks if check.device not in (None, "meta"))
    return ValidateResult(
        model=name,
        overrides=overrides,
        ok="ok" in statuses and "mismatch" not in statuses,
        against=against,
        device=next(real, None) or "meta",
        checks=tuple(outcome.checks),
        assumptions=tuple(outcome.notes),
        warnings=warnings,
    )
