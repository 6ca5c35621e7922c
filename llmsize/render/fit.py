"""The report of `fit`."""

import re
from collections.abc import Iterator

from llmsize.render.memory import memory_bar, remedies_section, verdict_words
from llmsize.render.report import Figure, Report, Section, Table, figure, report
from llmsize.serving.fit import FitResult
from llmsize.units import MIB, format_bytes, format_number, format_tokens, plural

_COMMAND_WIDTH = 76


def fit_report(result: FitResult) -> Report:
    workload = f"{plural(result.batch, 'sequence')} of {format_tokens(result.ctx)}"
    where = f"{result.num_gpus} x {result.gpu}"
    if result.replicas > 1:
        where += f" in {result.replicas} replicas"
    if result.setups:
        headline = f"{result.model} in {result.weight_format} with {result.engine}, for {workload}"
        return report(result, headline, [_setups(result), "Give --gpu to see one of them in full."])
    verdict = verdict_words(
        result.verdict, result.fits, 1 - result.spare_bytes / result.usable_bytes
    )
    sections: list[Section] = [_memory(result), *_capacity(result)]
    if result.fits:
        sections.append(Figure(_wrapped(result.command), "To run it"))
    else:
        sections.append(remedies_section(result.remedies))
    return report(result, f"{verdict}: {result.model} on {where}, for {workload}", sections)


def _memory(result: FitResult) -> Figure:
    used = result.weights_bytes + result.kv_bytes + result.activation_bytes + result.overhead_bytes
    held_back = max(0, result.usable_bytes - used - result.spare_bytes)
    overhead = figure(result, "overhead_bytes", format_bytes, span=True)
    if held_back > MIB:
        overhead += f", + {format_bytes(held_back)} left unused"
    segments = [
        (
            "weights",
            result.weights_bytes,
            f"{figure(result, 'weights_bytes', format_bytes)} in {result.weight_format}",
        ),
        ("cache", result.kv_bytes, f"{format_bytes(result.kv_bytes)} in {result.kv_dtype}"),
        (
            "activations",
            result.activation_bytes,
            figure(result, "activation_bytes", format_bytes, span=True),
        ),
        (
            "overhead",
            result.overhead_bytes + held_back,
            overhead,
        ),
    ]
    low, high = result.ranges.get("spare_bytes", (result.spare_bytes,) * 2)
    title = f"One GPU, of {figure(result, 'usable_bytes', format_bytes)}"
    return memory_bar(title, segments, (result.spare_bytes, low, high))


def _capacity(result: FitResult) -> Iterator[Section]:
    if result.max_concurrency is None or not result.kv_budget_bytes:
        return
    most = figure(result, "max_concurrency", _count, span=True)
    if result.replicas > 1:
        most += f" a replica, {int(result.max_concurrency) * result.replicas:,} in all"
    lines = [
        f"Most sequences at this context: {most}",
        f"Longest context at this batch:  {figure(result, 'max_ctx', '{:,.0f}'.format, span=True)}",
    ]
    if result.max_batch and result.max_batch < int(result.max_concurrency) * result.replicas:
        lines.append(f"Most that the engine runs:      {result.max_batch:,} at once")
    if result.decode_only_tokens_per_s:
        rate = figure(result, "decode_only_tokens_per_s", format_number, span=True)
        lines.append(f"Decoding, with no prefills:     {rate} tokens/s in all")
    yield Figure(lines)
    mark = "~" if "max_concurrency" in result.ranges else ""
    columns = ("Context", *(format_tokens(rung.ctx) for rung in result.ladder))
    counts = (f"{mark}{int(rung.max_concurrency) * result.replicas:,}" for rung in result.ladder)
    yield Table(columns, [("Sequences", *counts)], "l" + "r" * len(result.ladder))


def _setups(result: FitResult) -> Table:
    rows = [
        (
            f"{one.num_gpus} x",
            one.flags,
            one.verdict,
            f"~{int(one.max_concurrency) * one.replicas:,}" if one.max_concurrency else "",
        )
        for one in result.setups
    ]
    return Table(
        ("GPUs", "Flags", "Verdict", "Sequences"), rows, "rllr", "The fewest of each common GPU"
    )


def _count(sequences: float) -> str:
    """Rounded down, since 7.99 sequences are not 8."""
    return f"{int(sequences * 10) / 10:.1f}" if sequences < 100 else f"{int(sequences):,}"


def _wrapped(command: str) -> list[str]:
    """Broken before flags, but never inside a quoted path."""
    first, *flags = re.split(r" (?=--[^']*$)", command)
    lines = [first]
    for word in flags:
        if len(lines[-1]) + len(word) < _COMMAND_WIDTH:
            lines[-1] += f" {word}"
        else:
            lines[-1] += " \\"
            lines.append(f"  {word}")
    return lines
