"""The report of `flops`."""

from llmsize.analysis.flops import TRAINING_PASSES, FlopsResult
from llmsize.render.report import Column, Report, Table, bar, figure, report, subject
from llmsize.units import (
    format_bytes,
    format_count,
    format_flops,
    format_flops_short,
    format_number,
    format_share,
)


def flops_report(result: FlopsResult) -> Report:
    def row(name: str, forward: float, decode: float) -> tuple[str, ...]:
        costs = (forward, decode, TRAINING_PASSES * forward)
        return (name.replace("_", " "), *map(format_flops_short, costs))

    whole = result.forward_per_token
    rows = [
        (
            *row(part, cost, result.decode_parts[part]),
            format_share(cost / whole),
            bar(cost / whole, 16),
        )
        for part, cost in result.forward_parts.items()
        if cost
    ]
    rows.append((*row("total", whole, result.decode_per_token), "", ""))
    columns = ("FLOPs a token", "Forward", "Decode", "Training", "Of forward", "")
    totals = (
        f"A forward pass over {result.batch:,} x {result.ctx:,} tokens takes "
        f"{format_flops(result.forward_total)}. Training on {format_count(result.tokens)} tokens "
        f"takes {format_flops(result.training_total)}; 6ND gives {format_flops(result.six_nd)}."
    )
    intensity = (
        f"A decode step at batch {result.batch:,} reads "
        f"{figure(result, 'decode_read_bytes', format_bytes)}, and does "
        f"{figure(result, 'decode_flops_per_byte', format_number)} FLOPs for each byte. A GPU can "
        "do 100 or more in the time that a byte takes, so below that, memory bounds generation."
    )
    headline = (
        f"{subject(result)}: {format_flops(whole)} a token forward, at a context of {result.ctx:,}"
    )
    return report(result, headline, [Table(columns, rows, "lrrrrl"), totals, intensity])


SWEEP_COLUMNS = (
    Column("Forward FLOPs", "forward_per_token", format_flops_short),
    Column("Decode FLOPs", "decode_per_token", format_flops_short),
    Column("Training in all", "training_total", format_flops_short),
    Column("FLOPs a byte", "decode_flops_per_byte", format_number),
)
