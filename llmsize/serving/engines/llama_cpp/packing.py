"""Sharing a run of layers out among GPUs, by their sizes."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate


def pack_slots(
    sizes: Sequence[float], rooms: Sequence[float], ranks: Sequence[tuple[float, ...]]
) -> tuple[int, ...] | None:
    """How many slots each GPU takes, in order. Those of higher rank take all that they can.

    None if they cannot hold them all.
    """
    if min(rooms) < 0 or sum(sizes) > sum(rooms):
        return None
    totals = list(accumulate(sizes, initial=0))
    # Filling from the last GPU gives the earliest slot at which each one may start.
    earliest = [len(sizes)]
    for room in reversed(rooms):
        earliest.insert(0, bisect_left(totals, totals[earliest[0]] - room))
    if earliest[0] > 0:
        return None
    counts, start = [], 0
    for gpu, room in enumerate(rooms):
        least = max(start, earliest[gpu + 1])
        most = max(least, bisect_right(totals, totals[start] + room) - 1)
        later = ranks[gpu + 1 :]
        if not later or ranks[gpu] > min(later):
            stop = most
        elif ranks[gpu] < max(later):
            stop = least
        else:  # They rank alike, so each is filled to the same share.
            even = totals[start] + (totals[-1] - totals[start]) * room / (sum(rooms[gpu:]) or 1)
            stop = min(range(least, most + 1), key=lambda slot: abs(totals[slot] - even))
        counts.append(stop - start)
        start = stop
    return tuple(counts)
