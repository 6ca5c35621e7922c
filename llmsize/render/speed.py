"""The report of `speed`."""

from collections.abc import Iterator

from llmsize.render.launch import launch_sections
from llmsize.render.report import Column, Report, Table, bar, figure, report, subject
from llmsize.serving.result import machine_words
from llmsize.serving.speed import SpeedResult
from llmsize.units import format_number

_BOUNDS = {
    "weights": "reading the weights",
    "cache": "reading the cache",
    "compute": "arithmetic",
    "communication": "communication",
}
_PART_NAMES = {"compute": "compute, with others' prefills", "overhead": "fixed costs"}
_FIGURES = (
    ("ttft_ms", "first token when idle, ms"),
    ("loaded_ttft_ms", "first token under load, ms"),
    ("tpot_ms", "each output token under load, ms"),
    ("decode_tokens_per_s", "output tokens a second"),
    ("cost_per_million_tokens", "cost of a million output tokens"),
)


def speed_report(result: SpeedResult) -> Report:
    rows = [
        (
            label,
            figure(result, field, format_number),
            " to ".join(map(format_number, result.ranges[field])),
        )
        for field, label in _FIGURES
        if getattr(result, field) is not None
    ]
    title = (
        f"{result.batch:,} at a time, {result.prompt:,} tokens in and {result.output:,} out; "
        f"{result.engine}, {result.weight_format}, {result.kv_dtype} KV"
    )
    parts = [
        (_PART_NAMES.get(name, name), f"~{format_number(ms)}", bar(ms / result.tpot_ms))
        for name, ms in result.tpot_parts_ms.items()
        if ms
    ]
    bound = (
        f"Bound by {_BOUNDS[result.bound]}; the hardware's ideal is "
        f"{format_number(result.ideal_tpot_ms)} ms a token"
    )
    batches = [
        (
            f"{one.batch:,}",
            f"~{format_number(one.tpot_ms)}",
            f"~{format_number(one.decode_tokens_per_s)}",
            "" if one.fits or result.obstacles else "does not fit",
        )
        for one in result.batches
    ]
    machine = machine_words(result.gpu, result.num_gpus)
    rates = (
        f"{figure(result, 'decode_tokens_per_s', format_number)} tokens/s, "
        f"{figure(result, 'tpot_ms', format_number)} ms a token"
    )
    headline = f"{subject(result)} on {machine}: {rates}"
    if not result.fits:
        verdict = "Would not start" if result.obstacles else "Does not fit"
        headline = f"{verdict}: {subject(result)} on {machine}. If it did: {rates}"
    elif result.meets_limit is not None:
        headline = f"{'Within' if result.meets_limit else 'Past'} the limit: {headline}"
    if result.offload_flags:
        title += f"; {result.offload_flags}"
    sections = [
        *launch_sections(result),
        *_users_within_limit(result),
        Table(("Figure", "Estimate", "Range"), rows, "lrr", title),
        Table(("Waiting for", "ms a token", ""), parts, "lrl", bound),
        Table(("Batch", "ms a token", "Tokens/s", ""), batches, "rrrl"),
    ]
    return report(result, headline, sections)


def _users_within_limit(result: SpeedResult) -> Iterator[str]:
    if result.max_tpot_ms:
        users = figure(result, "max_batch_within_limit", "{:,.0f}".format, span=True)
        limit = format_number(result.max_tpot_ms)
        yield f"Most users that fit, within {limit} ms a token: {users}."


SWEEP_COLUMNS = (
    Column("Fits", "fits", read=lambda result: "yes" if result.fits else "no"),
    Column("Users in limit", "max_batch_within_limit", "{:,.0f}".format),
    Column("Tokens/s", "decode_tokens_per_s", format_number),
    Column("ms a token", "tpot_ms", format_number),
    Column("First token, ms", "loaded_ttft_ms", format_number),
    Column("Cost of 1M", "cost_per_million_tokens", format_number),
)
