"""The part of `train`'s report that ranks layouts."""

from collections.abc import Iterator
from textwrap import wrap

from llmsize.render.memory import short_verdict
from llmsize.render.report import Figure, Section, Table, subject
from llmsize.render.wrapping import wrapped_command
from llmsize.training.result import RankedLayout, TrainResult, degrees_in_words
from llmsize.units import GIB, format_bytes, format_share

_DEGREES = ("tp", "pp", "vp", "cp", "ep", "dp")


def search_headline(result: TrainResult) -> str:
    where = f"{subject(result)} on {result.num_gpus:,} x {result.gpu}"
    if not result.layouts:
        return f"No layout fits: {where}"
    best = result.layouts[0]
    fits = short_verdict(best.verdict, fits=True)
    return f"The quickest that {fits} is {_degrees(best)}: {where}"


def quickest_layout(result: TrainResult) -> str | None:
    return _degrees(result.layouts[0]) if result.layouts else None


def layout_sections(result: TrainResult) -> Iterator[Section]:
    yield from (f"{obstacle}." for obstacle in result.obstacles)
    if not (layouts := result.layouts):
        if result.shortfall:
            others = ", or a --framework that has a pipeline" if result.pp == 1 else ""
            yield (
                f"The leanest, {_degrees(result)}, is {result.shortfall}. It needs more GPUs or "
                f"shorter sequences{others}."
            )
        return
    shown = [name for name in _DEGREES if any(getattr(one, name) > 1 for one in layouts)]
    rows = [
        (
            *(str(getattr(one, name)) for name in shown),
            str(one.zero),
            str(one.batch),
            one.recompute,
            f"~{(one.peak_bytes + one.overhead_bytes) / GIB:.0f}{'?' * (one.verdict != 'fits')}",
            f"~{one.tokens_per_s_per_gpu:,.0f}",
            f"~{format_share(one.mfu)}",
        )
        for one in layouts
    ]
    columns = (*map(str.upper, shown), "ZeRO", "Batch", "Recompute", "GiB", "Tokens/s", "MFU")
    yield Table(columns, rows, "r" * (len(shown) + 2) + "lrrr")
    yield (
        f"GiB is what the fullest GPU needs, of {format_bytes(result.usable_bytes or 0)} usable; "
        "? marks one whose range passes that. Tokens/s is for one GPU. --json has every layout's "
        "flags."
    )
    if result.framework == "transformers":
        yield "These are for transformers. With --framework megatron, pipelines are tried too."
    yield from _flags(layouts[0], "Flags for the first layout", result.framework)
    sure = next((one for one in layouts if one.verdict == "fits"), layouts[0])
    if sure is not layouts[0]:
        yield from _flags(
            sure, f"Flags for the first with room to spare, {_degrees(sure)}", result.framework
        )


def _flags(layout: RankedLayout, which: str, framework: str) -> Iterator[Figure]:
    theirs = layout.framework_flags
    lines = wrapped_command(theirs) if theirs.startswith("--") else wrap(theirs, 76)
    yield Figure(lines, f"{which}, in {framework}")
    yield Figure(wrapped_command(layout.flags), "The same in llmsize, in place of --search")


def _degrees(layout: RankedLayout | TrainResult) -> str:
    split = degrees_in_words(**{name: getattr(layout, name) for name in _DEGREES if name != "dp"})
    return split or f"ZeRO {layout.zero} alone"
