"""The part of `train`'s report that is about time."""

from collections.abc import Iterator

from llmsize.render.report import Section, Table, bar, figure
from llmsize.training.result import TrainResult
from llmsize.units import ceil_div, format_count, format_flops, format_number, format_share, plural

_LABELS = {
    "tp_traffic": "tensor-parallel traffic",
    "cp_traffic": "context-parallel traffic",
    "ep_traffic": "expert-parallel traffic",
    "pp_traffic": "traffic between stages",
    "bubble": "pipeline bubble",
    "dp_traffic": "gradient and weight traffic",
    "optimizer": "optimizer step",
    "offload": "to and from system memory",
    "allocator_retries": "allocator's retries",
}


def time_sections(result: TrainResult) -> Iterator[Section]:
    yield from _run(result)
    yield from _rates(result)
    yield from _step(result)


def duration_of(result: TrainResult) -> str:
    if result.days is not None and result.days < 2:
        return figure(result, "days", lambda days: f"{format_number(24 * days)} hours")
    return f"{figure(result, 'days', format_number)} days"


def _seconds(seconds: float) -> str:
    return f"{format_number(seconds)} s" if seconds >= 1 else f"{format_number(seconds * 1e3)} ms"


def _step(result: TrainResult) -> Iterator[Table]:
    if not (result.breakdown_seconds and (total := result.step_seconds)):
        return
    rows = [
        (
            _LABELS.get(name, name),
            f"~{_seconds(part)}",
            format_share(part / total),
            bar(part / total),
        )
        for name, part in result.breakdown_seconds.items()
        if part / total >= 0.001
    ]
    yield Table((f"In a step of ~{_seconds(total)}", "Time", "Of step", ""), rows, "lrrl")


def _rates(result: TrainResult) -> Iterator[Table]:
    if not (by_attention := result.mfu_by_attention):
        return
    rate = figure(result, "tokens_per_s_per_gpu", format_number, span=True)
    rows = [
        ("tokens a second", rate),
        ("MFU, with causal attention", figure(result, "mfu", format_share, span=True)),
    ]
    if not result.breakdown_seconds:  # A measured rate is to be compared with others' figures.
        rows += [
            ("with all scores, as PaLM counts", format_share(by_attention["full"])),
            ("with no scores, about 6ND", format_share(by_attention["none"])),
        ]
    yield Table(("Speed of each GPU", ""), rows, "ll")


def _run(result: TrainResult) -> Iterator[Table]:
    if not (result.tokens and result.training_flops and result.tokens_per_parameter):
        return
    rows = [
        ("tokens a parameter", format_number(result.tokens_per_parameter)),
        ("optimizer steps", f"{ceil_div(result.tokens, result.tokens_per_step):,}"),
        ("compute", format_flops(result.training_flops)),
    ]
    if result.days is not None:
        days = figure(result, "days", format_number, span=True)
        rows += [
            ("GPU-hours", figure(result, "gpu_hours", format_number, span=True)),
            (f"days on {plural(result.num_gpus, 'GPU')}", days),
        ]
    if result.cost is not None:
        rows.append(("cost, at --price", figure(result, "cost", format_number, span=True)))
    yield Table((f"For {format_count(result.tokens)} tokens", ""), rows, "ll")
