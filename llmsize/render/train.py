"""The report of `train`."""

from collections.abc import Iterator, Mapping
from itertools import groupby

from llmsize.errors import listed
from llmsize.render.memory import remedies_section, short_verdict, verdict_words
from llmsize.render.report import (
    WIDTH,
    Column,
    Figure,
    Report,
    Section,
    Table,
    bar,
    figure,
    report,
    subject,
)
from llmsize.render.train_layouts import layout_sections, quickest_layout, search_headline
from llmsize.render.train_time import duration_of, time_sections
from llmsize.render.wrapping import wrapped_edits
from llmsize.training.result import TrainResult
from llmsize.units import format_bytes, format_count, format_number, format_share

_MOST_IN_HEADLINE = 2
_LABELS = {
    "optimizer": "optimizer state",
    "loss": "logits and loss",
    "communication": "gather and reduce buffers",
    "reference": "reference model",
    "forward": "end of forward",
    "backward_start": "start of backward",
    "backward_layers": "backward, in the layers",
    "backward_end": "end of backward",
    "optimizer_step": "optimizer step",
}


def train_report(result: TrainResult) -> Report:
    if result.layouts is not None:
        sections = [*layout_sections(result), *_read(result), _at_peak(result)]
        return report(result, search_headline(result), [*sections, *time_sections(result)])
    memory = [
        _at_peak(result),
        _bars("Phase of a step", result.phase_bytes, result.peak_bytes),
        *_stages(result),
        _totals(result),
    ]
    time = list(time_sections(result))
    # --tokens, --mfu and --tokens-per-s ask about time, so that comes first.
    asks_time = bool(result.tokens or (result.mfu and not result.breakdown_seconds))
    details = [*time, *memory] if asks_time else [*memory, *time]
    sections = [*_need(result), *_remedies(result), _summary(result), *_read(result), *details]
    headline = _headline(result)
    if result.offload and result.fits:
        each = " for each" if result.num_gpus > 1 else ""
        headline += f", with {figure(result, 'host_bytes', format_bytes)} of RAM{each}"
    if result.unread and not result.obstacles:
        headline += f", leaving out {listed(result.unread, _MOST_IN_HEADLINE)}"
    if result.fits and result.tokens and result.days is not None:
        headline += f"; {format_count(result.tokens)} tokens take {duration_of(result)}"
    return report(result, headline, sections)


def _headline(result: TrainResult) -> str:
    if result.verdict is None:
        peak = figure(result, "peak_bytes", format_bytes)
        return f"{subject(result)}: training peaks at {peak} a GPU"
    verdict = verdict_words(result.verdict, bool(result.fits), _share_of_gpu(result) or 0)
    if result.obstacles:
        verdict = "Would not run"
    return f"{verdict}: {subject(result)} on {result.num_gpus:,} x {result.gpu}"


def _need(result: TrainResult) -> Iterator[str]:
    """The figures that decide the verdict."""
    yield from (f"{obstacle}." for obstacle in result.obstacles)
    if result.verdict is None:
        return
    peak, usable = (figure(result, key, format_bytes) for key in ("peak_bytes", "usable_bytes"))
    yield f"A GPU needs {_needed(result)} of {usable} usable: a peak of {peak}, plus overhead."
    if (spare_bytes := result.host_spare_bytes or 0) < 0:
        yield f"System memory is ~{format_bytes(-spare_bytes)} short."


def _needed(result: TrainResult) -> str:
    return f"~{format_bytes(result.needed_bytes)}"


def _share_of_gpu(result: TrainResult) -> float | None:
    return result.needed_bytes / result.usable_bytes if result.usable_bytes else None


def _remedies(result: TrainResult) -> Iterator[Section]:
    if result.fits is not False or result.obstacles:
        return
    if not (result.remedies and all(one.recipe_edits for one in result.remedies)):
        yield remedies_section(result.remedies)
        return
    lines = []
    for number, one in enumerate(result.remedies, start=1):
        verdict = "" if one.verdict == "fits" else ", which probably fits"
        lines += wrapped_edits(f"{number}. For {one.change}{verdict}: {one.recipe_edits}", WIDTH)
    yield Figure(lines, "Any one of these makes it fit")


def _summary(result: TrainResult) -> str:
    trained = f"all {format_count(result.parameters)} parameters"
    if result.lora:
        trained = f"{figure(result, 'trainable', format_count, span=True)} adapter parameters"
    method = "" if result.method == "sft" else f" by {result.method.upper()}"
    pairs = " pairs" if result.method == "dpo" else ""
    return (
        f"Training {trained}{method} with {result.optimizer}, on micro-batches of "
        f"{result.batch:,}{pairs} x {result.ctx:,} tokens and {result.tokens_per_step:,} tokens a "
        f"step. Model state takes {format_bytes(result.model_state_bytes)} a GPU."
    )


def _read(result: TrainResult) -> Iterator[str]:
    if result.read_from:
        settings = "; ".join(f"{key}: {value}" for key, value in result.recipe_settings.items())
        yield f"Read from {' and '.join(result.read_from)}: {settings or 'no settings'}."


def _at_peak(result: TrainResult) -> Table:
    phase = _LABELS.get(result.peak_phase, result.peak_phase)
    return _bars(f"At the peak: {phase}", result.breakdown_bytes, result.peak_bytes)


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


def _stages(result: TrainResult) -> Iterator[Table]:
    if result.pp == 1:
        return
    rows = []
    for stage, alike in groupby(enumerate(result.stages), key=lambda pair: pair[1]):
        first, *others = (rank for rank, _ in alike)
        rows.append(
            (
                f"{first}-{others[-1]}" if others else str(first),
                str(stage.layers),
                f"{stage.micro_batches_in_flight:.3g}",
                format_bytes(stage.model_state_bytes),
                f"~{format_bytes(stage.peak_bytes)}",
                bar(stage.peak_bytes / result.peak_bytes),
            )
        )
    yield Table(("Stage", "Layers", "In flight", "Model state", "Peak", ""), rows, "lrrrrl")


def _largest_batch(result: TrainResult) -> str:
    if result.max_batch:
        return figure(result, "max_batch", format_number, span=True)
    return "probably none fits" if "max_batch" in result.ranges else "none fits"


def _totals(result: TrainResult) -> Table:
    rows = [
        ("peak of live tensors", figure(result, "peak_bytes", format_bytes, span=True)),
        ("context and allocator slack", figure(result, "overhead_bytes", format_bytes, span=True)),
        ("needed", _needed(result)),
    ]
    if result.gpu is not None:
        rows.append((f"usable on {result.gpu}", figure(result, "usable_bytes", format_bytes)))
        rows.append(("largest micro-batch", _largest_batch(result)))
    if result.host_bytes:
        rows.append(("in system memory", figure(result, "host_bytes", format_bytes, span=True)))
    return Table(("For each GPU", ""), rows, "ll")


def _short_verdict(result: TrainResult) -> str | None:
    if result.obstacles:
        return "would not run"
    return result.verdict and short_verdict(result.verdict, bool(result.fits))


SWEEP_COLUMNS = (
    Column("Verdict", "verdict", read=_short_verdict),
    Column("Quickest layout", "layouts", read=quickest_layout),
    Column("Needs", "needed_bytes", format_bytes, is_estimate=True),
    Column("Of the GPU", "share", "{:.0%}".format, _share_of_gpu, is_estimate=True),
    Column("Tokens/s a GPU", "tokens_per_s_per_gpu", format_number),
    Column("Days", "days", format_number),
    Column("Cost", "cost", format_number),
    Column("MFU", "mfu", format_share),
    Column("Largest batch", "max_batch", format_number),
    Column("Peak", "peak_bytes", format_bytes),
    Column("Model state", "model_state_bytes", format_bytes),
)
