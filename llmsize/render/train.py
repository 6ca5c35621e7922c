"""The report of `train`."""

from collections.abc import Iterator, Mapping

from llmsize.render.memory import remedies_section, verdict_words
from llmsize.render.report import Report, Section, Table, bar, figure, report
from llmsize.training.train import TrainResult
from llmsize.units import (
    ceil_div,
    format_bytes,
    format_count,
    format_flops,
    format_number,
    format_share,
    plural,
)

_LABELS = {
    "optimizer": "optimizer state",
    "loss": "logits and loss",
    "communication": "gather and reduce buffers",
    "forward": "end of forward",
    "backward_start": "start of backward",
    "backward_layers": "backward, in the layers",
    "backward_end": "end of backward",
    "optimizer_step": "optimizer step",
}


def train_report(result: TrainResult) -> Report:
    peak = f"At the peak: {_LABELS[result.peak_phase]}"
    sections = [
        *_need(result),
        _summary(result),
        _bars(peak, result.breakdown_bytes, result.peak_bytes),
        _bars("Phase of a step", result.phase_bytes, result.peak_bytes),
        *_verdict(result),
        *_time(result),
    ]
    return report(result, _headline(result), sections)


def _headline(result: TrainResult) -> str:
    if result.verdict is None:
        peak = figure(result, "peak_bytes", format_bytes)
        return f"{result.model}: training peaks at {peak} a GPU"
    share = (result.peak_bytes + result.overhead_bytes) / (result.usable_bytes or 1)
    verdict = verdict_words(result.verdict, bool(result.fits), share)
    return f"{verdict}: {result.model} on {result.num_gpus:,} x {result.gpu}"


def _need(result: TrainResult) -> Iterator[str]:
    """The two figures that decide the verdict."""
    if result.verdict is not None:
        peak, usable = (figure(result, key, format_bytes) for key in ("peak_bytes", "usable_bytes"))
        yield f"A GPU needs {_needed(result)} of {usable} usable: a peak of {peak}, plus overhead."


def _needed(result: TrainResult) -> str:
    return f"~{format_bytes(result.peak_bytes + result.overhead_bytes)}"


def _summary(result: TrainResult) -> str:
    trained = f"all {format_count(result.parameters)} parameters"
    if result.trainable != result.parameters:
        trained = f"{figure(result, 'trainable', format_count, span=True)} adapter parameters"
    return (
        f"Training {trained} with {result.optimizer}, on micro-batches of {result.batch:,} x "
        f"{result.ctx:,} tokens and {result.tokens_per_step:,} tokens a step. Model state takes "
        f"{format_bytes(result.model_state_bytes)} a GPU."
    )


def _bars(heading: str, sizes: Mapping[str, int], peak: int) -> Table:
    rows = [
        (
            _LABELS.get(name, name),
            f"~{format_bytes(size)}",
            format_share(size / peak),
            bar(size / peak),
        )
        for name, size in sizes.items()
        if size
    ]
    return Table((heading, "Size", "Of peak", ""), rows, "lrrl")


def _verdict(result: TrainResult) -> Iterator[Section]:
    rows = [
        ("peak of live tensors", figure(result, "peak_bytes", format_bytes, span=True)),
        ("context and allocator slack", figure(result, "overhead_bytes", format_bytes, span=True)),
        ("needed", _needed(result)),
    ]
    if result.gpu is not None:
        rows.append((f"usable on {result.gpu}", figure(result, "usable_bytes", format_bytes)))
        rows.append(("largest micro-batch", figure(result, "max_batch", format_number, span=True)))
    yield Table(("On each GPU", ""), rows, "ll")
    if result.fits is False:
        yield remedies_section(result.remedies)


def _time(result: TrainResult) -> Iterator[Section]:
    if not (result.tokens and result.training_flops and result.tokens_per_parameter):
        return
    rows = [
        ("tokens a parameter", format_number(result.tokens_per_parameter)),
        ("optimizer steps", f"{ceil_div(result.tokens, result.tokens_per_step):,}"),
        ("compute", format_flops(result.training_flops)),
    ]
    if result.days is not None:
        rows += [
            ("MFU", figure(result, "mfu", format_share, span=True)),
            ("GPU-hours", figure(result, "gpu_hours", format_number, span=True)),
            (
                f"days on {plural(result.num_gpus, 'GPU')}",
                figure(result, "days", format_number, span=True),
            ),
        ]
    if result.cost is not None:
        rows.append(("cost", figure(result, "cost", format_number, span=True)))
    yield Table((f"For {format_count(result.tokens)} tokens", ""), rows, "ll")
