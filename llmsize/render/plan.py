"""The report of `plan`."""

from collections.abc import Iterator, Sequence
from string import ascii_uppercase

from llmsize.render.plot import PLOT_HEIGHT, Canvas
from llmsize.render.report import DOT, Column, Figure, Report, Section, Table, report, subject
from llmsize.render.wrapping import wrapped_command
from llmsize.serving.plan import PlannedSetup, PlanResult
from llmsize.serving.result import machine_words
from llmsize.units import format_number, plural

_MOST_ROWS = 10
_LIMIT_NAMES = {"tpot_ms": "--max-tpot", "loaded_ttft_ms": "--max-ttft"}


def plan_report(result: PlanResult) -> Report:
    load = f"{plural(result.batch, 'user')} of {subject(result)}"
    if not result.setups:
        return _nothing_report(result, load)
    shown, best = result.setups[:_MOST_ROWS], result.setups[0]
    headline = f"Fewest GPUs for {load}: {_machine(best)}"
    if best.cost_per_hour:
        headline = f"Cheapest for {load}: {_machine(best)}, at {best.cost_per_hour:,.2f} an hour"
    if result.left_out:
        headline += f", leaving out {' and '.join(result.left_out)}"
    sections: list[Section] = [
        *_tables(result, shown),
        *_close_call(result, shown),
        *_plot(result, shown),
        _command(best, "To run A"),
        "The line's context is --prompt and --output together, so it refuses any longer request.",
    ]
    if more := len(result.setups) - len(shown):
        sections.append(f"--json has {more:,} more, and every launch line.")
    return report(result, headline, sections, has_estimates=True)


def _close_call(result: PlanResult, shown: Sequence[PlannedSetup]) -> Iterator[str]:
    def is_sure(setup: PlannedSetup) -> bool:
        return all(setup.ranges[name][1] <= limit for name, limit in result.limits_ms.items())

    if is_sure(shown[0]):
        return
    sure = (letter for letter, one in zip(ascii_uppercase, shown, strict=False) if is_sure(one))
    advice = "For more room, lower the limit."
    if letter := next(sure, None):
        advice = f"{letter} is the first whose whole range is within the limits."
    yield f"A may miss a limit, since the range of its estimate passes it. {advice}"


def _nothing_report(result: PlanResult, load: str) -> Report:
    if not (nearest := result.nearest):
        why = (
            "none of these GPUs would start it" if result.obstacles else "no set-up has the memory"
        )
        advice = "Try larger GPUs, --allow weights,cache, a higher --max-gpus or a smaller load."
        sections = [f"{obstacle}." for obstacle in result.obstacles] or [advice]
        return report(result, f"Nothing serves {load}: {why}", sections)
    flag, reached = _LIMIT_NAMES[result.binding], format_number(getattr(nearest, result.binding))
    headline = (
        f"Nothing serves {load} within {flag} {format_number(result.limits_ms[result.binding])}; "
        f"the nearest is ~{reached} ms, on {_machine(nearest)}"
    )
    shown: list[Section] = [*_tables(result, [nearest]), _command(nearest, "To run the nearest")]
    return report(result, headline, shown, has_estimates=True)


def _machine(setup: PlannedSetup) -> str:
    return machine_words(setup.gpu, setup.num_gpus)


def _tables(result: PlanResult, setups: Sequence[PlannedSetup]) -> Iterator[Table]:
    has_prices = bool(setups[0].cost_per_hour)
    costs = ("An hour", "1M tokens") if has_prices else ()
    rows = [
        (letter, _machine(one), *_costs(one), *(_latency(result, one, n) for n in _LIMIT_NAMES))
        for letter, one in zip(ascii_uppercase, setups, strict=False)
    ]
    title = f"{result.prompt:,} tokens in and {result.output:,} out, with {result.engine}"
    if result.limits_ms:
        title += "; the margin to each limit is in brackets"
    columns = ("", "GPUs", *costs, "ms a token", "First token, ms")
    yield Table(columns, rows, "ll" + "r" * (len(columns) - 2), title)
    flags = [(row[0], one.flags, one.verdict) for row, one in zip(rows, setups, strict=True)]
    yield Table(("", "Flags for fit and speed", "Memory"), flags, "lll")


def _costs(setup: PlannedSetup) -> tuple[str, ...]:
    if not (setup.cost_per_hour and setup.cost_per_million_tokens):
        return ()
    return f"{setup.cost_per_hour:,.2f}", f"~{format_number(setup.cost_per_million_tokens)}"


def _latency(result: PlanResult, setup: PlannedSetup, figure: str) -> str:
    text = f"~{format_number(getattr(setup, figure))}"
    if limit := result.limits_ms.get(figure):
        text += f" ({setup.margins_ms[figure] / limit:+,.0%})"
    return text


def _command(setup: PlannedSetup, title: str) -> Figure:
    if setup.servers > 1:
        title += f", start {setup.servers} of these"
    if "--node-rank" in setup.command:
        title += "; the other nodes have their own --node-rank"
        title += ", and --headless" if setup.command.startswith("vllm") else ""
    return Figure(wrapped_command(setup.command), title)


def _plot(result: PlanResult, setups: Sequence[PlannedSetup]) -> Iterator[Section]:
    """Both axes start at zero. The cheaper of two that fall in one cell is the one shown."""
    if len(setups) < 2:
        return
    costs = [one.cost_per_hour or one.num_gpus for one in setups]
    limit_ms = result.limits_ms.get("tpot_ms")
    most_ms, most_cost = limit_ms or max(one.tpot_ms for one in setups), max(costs)
    canvas = Canvas()
    for row in range(PLOT_HEIGHT + 1) if limit_ms else ():
        canvas.mark(1, row / PLOT_HEIGHT, DOT)
    for letter, one, cost in reversed(list(zip(ascii_uppercase, setups, costs, strict=False))):
        canvas.mark(one.tpot_ms / most_ms, cost / most_cost, letter)
    end = f"{'limit, ' if limit_ms else ''}{format_number(most_ms)} ms"
    lines = canvas.lines(
        {up: format_number(up * most_cost) for up in (0, 0.5, 1)}, {0: "0", 1: end}
    )
    what = "Cost an hour" if setups[0].cost_per_hour else "GPUs"
    yield Figure(lines, f"{what} against time a token")


def _best(result: PlanResult) -> str:
    return _machine(result.setups[0]) if result.setups else "nothing"


def _of_best(heading: str, field: str, *, is_estimate: bool = True) -> Column:
    def read(result: PlanResult) -> float | None:
        return getattr(result.setups[0], field) if result.setups else None

    return Column(heading, field, format_number, read, is_estimate)


SWEEP_COLUMNS = (
    Column("Cheapest", "setups", read=_best),
    _of_best("Cost an hour", "cost_per_hour", is_estimate=False),
    _of_best("GPUs", "num_gpus", is_estimate=False),
    _of_best("ms a token", "tpot_ms"),
    _of_best("First token, ms", "loaded_ttft_ms"),
    _of_best("Cost of 1M", "cost_per_million_tokens"),
)
