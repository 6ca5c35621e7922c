"""How many earlier positions a layer keeps, and how many a token attends to."""

from typing import Literal, NamedTuple

Retention = Literal["all", "window", "chunk", "compressed", "fixed"]


class Reach(NamedTuple):
    retention: Retention = "all"
    span: int = 1
    """The window, the chunk, or the tokens pooled into one entry."""
    top_k: int | None = None
    """Sparse attention keeps every position, and attends to at most this many."""

    @property
    def is_windowed(self) -> bool:
        return self.retention in ("window", "chunk")

    def held(self, ctx: int) -> int:
        """Entries that the cache needs for a sequence of `ctx` tokens."""
        match self.retention:
            case "all":
                return ctx
            case "window" | "chunk":
                return min(ctx, self.span)
            case "compressed":
                return ctx // self.span
            case "fixed":
                return 1

    def attended(self, position: int) -> int:
        """Entries that the token at `position`, counted from 1, attends to."""
        if self.retention == "chunk":
            return (position - 1) % self.span + 1
        return min(self.held(position), self.top_k or position)

    def attended_total(self, ctx: int) -> int:
        """`attended` summed over a sequence, in closed form."""
        if self.retention == "chunk":
            chunks, rest = divmod(ctx, self.span)
            return chunks * _triangle(self.span) + _triangle(rest)
        # The count climbs by one every `stride` positions, and then stays at its last value.
        stride = self.span if self.retention == "compressed" else 1
        last = self.attended(ctx)
        return stride * _triangle(last - 1) + last * (ctx - last * stride + 1)

    def unmasked(self, ctx: int) -> int:
        """Entries that eager attention scores for each token, before any mask."""
        return ctx // self.span if self.retention == "compressed" else ctx


ALL = Reach()
FIXED = Reach("fixed")


def _triangle(count: int) -> int:
    return count * (count + 1) // 2
