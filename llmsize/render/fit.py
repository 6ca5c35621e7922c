"""The report of `fit`."""

from collections.abc import Callable, Iterator, Mapping

from llmsize.render.launch import command_sections, launch_sections
from llmsize.render.memory import (
    memory_bar,
    remedies_section,
    remedy_list,
    short_verdict,
    stacked_bar,
    verdict_words,
)
from llmsize.render.report import (
    DARK,
    DOT,
    FULL,
    MEDIUM,
    Column,
    Figure,
    Report,
    Section,
    Table,
    figure,
    report,
    subject,
)
from llmsize.serving.fit import DeviceBytes, FitResult
from llmsize.serving.result import machine_words
from llmsize.serving.survey import GpuSetup
from llmsize.units import MIB, format_bytes, format_number, format_tokens, plural

_MOST_IN_HEADLINE = 3
_LOGGED: Mapping[str, tuple[str, Callable[[float], str]]] = {
    "weights_bytes": ("weights", format_bytes),
    "kv_budget_bytes": ("room for the cache", format_bytes),
    "max_concurrency": ("sequences", "{:,.2f}".format),
    "max_total_tokens": ("tokens in the pool", "{:,.0f}".format),
}


def fit_report(result: FitResult) -> Report:
    workload = f"{plural(result.batch, 'sequence')} of {format_tokens(result.ctx)}"
    if result.setups:
        headline = (
            f"{subject(result)} in {result.weight_format} with {result.engine}, for {workload}"
        )
        if result.left_out:
            headline += f", leaving out {' and '.join(result.left_out)}"
        advice = "Sequences is how many fit at once. Give --gpu to see one row in full."
        if any(one.replicas > 1 for one in result.setups):
            advice += " With replicas, it is their number x the sequences in each."
        return report(result, headline, [*launch_sections(result), _setups(result), advice])
    sections: list[Section] = [*launch_sections(result)]
    if not result.obstacles:
        sections += (
            *_log_outcome(result),
            *_bars(result),
            *_beside_log(result),
            *_capacity(result),
        )
    if result.fits:
        title = (
            "The same, with only the flags that matter here" if result.read_from else "To run it"
        )
        sections += command_sections(result.command, title, result.ctx)
    elif result.remedies or not result.obstacles:
        sections.append(_remedies(result))
    machine = machine_words(result.gpu, result.num_gpus, result.replicas)
    headline = f"{_verdict(result)}: {subject(result)} on {machine}, for {workload}"
    if result.runs_on != "gpu" and result.host.verdict is None:
        headline += f", with ~{format_bytes(_used_bytes(result.host))} in RAM"
    if (
        left_out := (*result.left_out, *result.unread[:_MOST_IN_HEADLINE])
    ) and not result.obstacles:
        headline += f", leaving out {' and '.join(left_out)}"
    return report(result, headline, sections)


def _log_outcome(result: FitResult) -> Iterator[str]:
    if result.failure:
        yield f"The log's start failed: {result.failure.rstrip('.')}."
    elif result.has_started is False:
        yield "The log ends before its cache is in place, so it does not show a start."
    elif result.has_started and result.estimated and not result.fits:
        yield "The log's server started. What it has no room for is this load."


def _remedies(result: FitResult) -> Section:
    if not (result.read_from and result.remedies):
        return remedies_section(result.remedies)
    changes = [(one, one.engine_flags or "no change of flags") for one in result.remedies]
    return remedy_list(changes, "Any one of these, made to the launch line, makes it fit")


def _beside_log(result: FitResult) -> Iterator[Section]:
    rows = [
        (label, show(result.logged[name]), f"~{show(result.estimated[name])}")
        for name, (label, show) in _LOGGED.items()
        if name in result.estimated
    ]
    if rows:
        yield Table(("Figure", "In the log", "Without it"), rows, "lrr")


def _verdict(result: FitResult) -> str:
    if result.obstacles:
        return "Would not start"
    host, fullest = result.host, 1 - result.spare_bytes / max(1, result.usable_bytes)
    if host.usable_bytes and host.verdict == result.verdict != "fits":
        share = _used_bytes(host) / host.usable_bytes
        if share >= fullest:
            return verdict_words(result.verdict, result.fits, share, "RAM")
    return verdict_words(result.verdict, result.fits, fullest)


def _bars(result: FitResult) -> Iterator[Section]:
    """One in detail where the GPUs are alike and do all the work, else one for each device."""
    host = result.host
    stages = result.devices[: result.pp * result.tp : result.tp]
    is_host_short = host.verdict in ("tight", "no")
    if not stages or (len(stages) == 1 and result.runs_on == "gpu" and not is_host_short):
        yield _memory(result)
        return
    names = [f"{index}: {one.device}" for index, one in enumerate(stages)]
    rows = [*zip(names if len(stages) > 1 else [stages[0].device], stages, strict=True)]
    if result.runs_on != "gpu" or host.verdict:
        rows.append(("RAM", host))
    yield Figure(
        [
            *(line for name, one in rows for line in _device_bar(name, one)),
            "",
            f"{FULL} weights in {result.weight_format}  {DARK} cache in {result.kv_dtype}  "
            f"{MEDIUM} buffers and overhead  {DOT} free",
        ],
        "Each stage's GPU" if result.tp * result.replicas > 1 else "",
    )


def _device_bar(name: str, one: DeviceBytes) -> list[str]:
    used, spare = _used_bytes(one), one.spare_bytes
    # What an engine leaves unused of a GPU is no room for the cache, so it counts as overhead.
    total = used if spare is None or one.usable_bytes is None else one.usable_bytes - spare
    sizes = [one.weights_bytes, one.kv_bytes, total - one.weights_bytes - one.kv_bytes]
    weights, cache, other = map(format_bytes, sizes)
    line = f"{name}: {FULL} {weights}  {DARK} {cache}  {MEDIUM} ~{other}  "
    if spare is None:
        line += "(--ram checks it)"
    elif spare < 0:
        line += f"| ~{format_bytes(-spare)} short"
    else:
        line += f"{DOT} ~{format_bytes(spare)}"
    return [line, stacked_bar(sizes, spare or 0)]


def _used_bytes(one: DeviceBytes) -> int:
    return one.weights_bytes + one.kv_bytes + one.activation_bytes + one.overhead_bytes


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
    device = "One GPU" if result.devices else "RAM"
    title = f"{device}, of {figure(result, 'usable_bytes', format_bytes)}"
    return memory_bar(title, segments, (result.spare_bytes, low, high))


def _capacity(result: FitResult) -> Iterator[Section]:
    if result.max_concurrency is None or not (result.max_concurrency or result.max_ctx):
        return
    most = figure(result, "max_concurrency", _count, span=True)
    each = " a replica" if result.replicas > 1 else ""
    if result.replicas > 1:
        most += f"{each}, {int(result.max_concurrency) * result.replicas:,} in all"
    lines = [
        f"Most sequences at this context: {most}",
        f"Longest context at this batch:  {figure(result, 'max_ctx', '{:,.0f}'.format, span=True)}",
    ]
    if result.runs_on == "split":
        lines.append("Both are for this placement. With more in RAM, there is room for more.")
    if result.max_batch and result.max_batch < int(result.max_concurrency) * result.replicas:
        lines.append(f"Most that the engine runs:      {result.max_batch:,} at once")
    if result.max_total_tokens:
        tokens = figure(result, "max_total_tokens", "{:,.0f}".format)
        lines.append(f"Tokens in the pool:             {tokens}{each}")
    if result.decode_only_tokens_per_s:
        rate = figure(result, "decode_only_tokens_per_s", format_number, span=True)
        lines.append(f"Decoding, with no prefills:     {rate} tokens/s in all")
    yield Figure(lines)
    mark = "~" if "max_concurrency" in result.ranges else ""
    columns = ("Context", *(format_tokens(rung.ctx) for rung in result.ladder))
    counts = (f"{mark}{int(rung.max_concurrency):,}" for rung in result.ladder)
    yield Table(columns, [(f"Sequences{each}", *counts)], "l" + "r" * len(result.ladder))


def _setups(result: FitResult) -> Table:
    rows = [
        (
            f"{one.num_gpus} x",
            one.flags,
            one.verdict,
            _sequences(one),
        )
        for one in result.setups
    ]
    title = "The common GPUs that run it" if result.read_from else "The fewest of each common GPU"
    return Table(("GPUs", "Flags", "Verdict", "Sequences"), rows, "rllr", title)


def _sequences(setup: GpuSetup) -> str:
    """In each replica, as in the JSON."""
    if not setup.max_concurrency:
        return ""
    each = f"~{int(setup.max_concurrency):,}"
    return f"{setup.replicas} x {each}" if setup.replicas > 1 else each


def _count(sequences: float) -> str:
    """Rounded down, since 7.99 sequences are not 8."""
    return f"{int(sequences * 10) / 10:.1f}" if sequences < 100 else f"{int(sequences):,}"


def _short_verdict(result: FitResult) -> str:
    return "would not start" if result.obstacles else short_verdict(result.verdict, result.fits)


def _fewest_gpus(result: FitResult) -> str | None:
    """With no GPU given, the other figures are for these."""
    return machine_words(result.gpu, result.num_gpus) if result.setups else None


def _spare_bytes(result: FitResult) -> int | None:
    """With no GPU given, each row's would be on a different one."""
    return None if result.obstacles or result.setups else result.spare_bytes


SWEEP_COLUMNS = (
    Column("Fewest GPUs", "setups", read=_fewest_gpus),
    Column("GPUs", "chosen_gpus", format_number, lambda one: one.num_gpus if one.setups else None),
    Column("Verdict", "verdict", read=_short_verdict),
    Column("Free", "spare_bytes", format_bytes, _spare_bytes),
    Column("Sequences", "max_concurrency", _count),
    Column("Longest ctx", "max_ctx", "{:,.0f}".format),
    Column("Weights", "weights_bytes", format_bytes),
    Column("Cache", "kv_bytes", format_bytes),
    Column("Placement", "offload_flags"),
)
