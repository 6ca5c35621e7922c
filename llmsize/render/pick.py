"""The report of `pick`."""

from collections.abc import Iterator, Sequence

from llmsize.render.launch import command_sections
from llmsize.render.report import Report, Section, Table, report
from llmsize.request import flag_of, options_of
from llmsize.serving.engines.llama_cpp.options import LlamaCppOptions
from llmsize.serving.pick import PickResult
from llmsize.serving.quant_choice import ContextCell, PickedModel, has_few_bits
from llmsize.serving.result import machine_words
from llmsize.units import format_bytes, format_tokens, plural

# With the headline, a launch line and the notes, this many rows fill a screen.
_MOST_ROWS = 12
_WHERE = {"gpu": "GPU", "split": "split", "cpu": "CPU"}
_SHORT_FLAGS = {
    flag_of(name): option.short_flag
    for name, option in options_of(LlamaCppOptions).items()
    if option.short_flag
}


def pick_report(result: PickResult) -> Report:
    machine = machine_words(result.gpu, result.num_gpus)
    if result.ram_bytes:
        machine += f" with {format_bytes(result.ram_bytes)} of RAM"
    ctx = f"at {format_tokens(result.ctx)}" if result.ctx else "at up to 8k"
    if result.quants:
        return _one_model(result, machine, ctx)
    if not result.models:
        advice = "Try a lower --min-speed, a shorter --ctx, or --kv-dtype q8_0."
        headline = f"Nothing runs on {machine}, {ctx} and {result.min_speed:g} tokens/s"
        return report(result, headline, [advice], has_estimates=True)
    shown = _shown(result.models)
    first = shown[0]
    verb = "runs" if len(result.models) == 1 else "run"
    headline = f"{plural(len(result.models), 'model')} {verb} on {machine}, {ctx}"
    sections: list[Section] = [
        _table(shown),
        *command_sections(first.command, f"To run {first.name}", first.ctx),
    ]
    answer = report(result, headline, sections, has_estimates=True)
    return answer._replace(notes=(*_legend(result, shown), *answer.notes))


def _shown(models: Sequence[PickedModel]) -> list[PickedModel]:
    """All that are downloaded, and the top presets of each placement in equal numbers."""
    downloaded = [one for one in models if one.store != "preset"]
    presets = [one for one in models if one.store == "preset"]

    def place_among_its_kind(model: PickedModel) -> int:
        return [one for one in presets if one.runs_on == model.runs_on].index(model)

    room = max(_MOST_ROWS // 2, _MOST_ROWS - len(downloaded))
    kept = sorted(presets, key=lambda one: (has_few_bits(one.quant), place_among_its_kind(one)))[
        :room
    ]
    return downloaded + [one for one in presets if one in kept]


def _table(models: Sequence[PickedModel]) -> Table:
    rows = [
        (
            one.name,
            one.quant,
            format_bytes(one.size_bytes),
            _WHERE[one.runs_on] + "?" * (one.verdict == "tight"),
            f"~{_speed(one.decode_tokens_per_s)}",
            " ".join(_SHORT_FLAGS.get(word, word) for word in one.offload_flags.split()),
        )
        for one in models
    ]
    if not any(one.offload_flags for one in models):
        return Table(("Model", "Quant", "Size", "Where", "Tok/s"), [r[:-1] for r in rows], "llrlr")
    return Table(("Model", "Quant", "Size", "Where", "Tok/s", "Flags"), rows, "llrlrl")


def _legend(result: PickResult, shown: Sequence[PickedModel]) -> Iterator[str]:
    more = len(result.models) - len(shown)
    yield (
        f"Each gives at least {result.min_speed:g} tokens/s with a full context. The largest come "
        "first, and quants under 4 bits last. Size is not quality. "
        + (
            f"This is the top few on the GPU and the top few in RAM; for the {more} others, add a "
            "word such as qwen, or --format csv. "
            if more
            else ""
        )
        + "`pick NAME` gives its launch line."
    )
    if downloaded := sum(one.store != "preset" for one in shown):
        yield (
            f"The first {downloaded} are on this machine already."
            if downloaded > 1
            else "The first is on this machine already."
        )
    if any(one.verdict == "tight" for one in shown):
        yield "? is tight, and may not fit."


def _one_model(result: PickResult, machine: str, ctx: str) -> Report:
    contexts = [format_tokens(cell.ctx) for cell in result.quants[0].contexts]
    rows = [
        (row.quant + "*" * row.is_own_file, format_bytes(row.size_bytes), *map(_cell, row.contexts))
        for row in result.quants
    ]
    align = "lr" + "r" * len(contexts)
    sections: list[Section] = [Table(("Quant", "Size", *contexts), rows, align, "Tokens a second")]
    has_own_files = any(row.is_own_file for row in result.quants)
    subject = f"{result.model}{', as it is,' * has_own_files}"
    headline = f"{subject} does not run on {machine}, {ctx} and {result.min_speed:g} tokens/s"
    for best in result.models:
        runs = "probably runs" if best.verdict == "tight" else "runs"
        speed = f"~{_speed(best.decode_tokens_per_s)} tokens/s at {format_tokens(best.ctx)}"
        headline = f"{best.name} in {best.quant} {runs} on {machine}: {speed}"
        sections += command_sections(best.command, "To run it", best.ctx)
    legend = "With a full context. + is partly in RAM, ? is tight, and - does not fit."
    if result.ram_bytes:
        legend += " With RAM to spare, a tight fit is moved partly into it, to be safe."
    if has_own_files:
        legend += " * is the file that you named."
    answer = report(result, headline, sections, has_estimates=True)
    return answer._replace(notes=(legend, *answer.notes))


def _cell(cell: ContextCell) -> str:
    if cell.decode_tokens_per_s is None:
        return "- "
    marks = "+" * (cell.runs_on == "split") + "?" * (cell.verdict == "tight")
    return f"~{_speed(cell.decode_tokens_per_s)}{marks or ' '}"


def _speed(tokens_per_s: float) -> str:
    return f"{tokens_per_s:,.0f}" if tokens_per_s >= 10 else f"{tokens_per_s:.1f}"
