"""Tensor, pipeline, expert and data parallelism, and whether a model divides that way."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypedDict

from llmsize.errors import LlmsizeError, Problem
from llmsize.inventory.records import VOCABULARY, Inventory, Weight
from llmsize.options import Quantity, optional
from llmsize.units import parse_size, plural

MAX_GPUS = 1_000_000
_DEGREES_OFFERED = range(1, 129)


class LayoutOptions(TypedDict, total=False):
    tp: Quantity
    pp: Quantity
    ep: Quantity
    num_gpus: Quantity


class Layout(NamedTuple):
    tp: int = 1
    pp: int = 1
    ep: int = 1
    """Whole experts are spread over this many of one stage's GPUs. It adds none."""
    dp: int = 1

    @property
    def num_gpus(self) -> int:
        return self.tp * self.pp * self.dp

    @property
    def expert_tp(self) -> int:
        """Into how many pieces each expert is still cut."""
        return max(1, self.tp // self.ep)

    def flags(self, replacing: "Layout | None" = None, *, with_total: bool = False) -> str:
        """The flags that ask for this layout, and that undo those of the one it is `replacing`."""
        old = replacing or Layout()
        degrees = zip(("tp", "pp", "ep"), self, old, strict=False)
        flags = [f"--{name} {count}" for name, count, before in degrees if max(count, before) > 1]
        if with_total or self.dp > 1:
            flags.append(f"--num-gpus {self.num_gpus}")
        return " ".join(flags)


def read_layout(options: LayoutOptions) -> Layout:
    tp, pp, ep = (optional(key, parse_size, options.get(key)) or 1 for key in ("tp", "pp", "ep"))
    num_gpus = optional("num_gpus", parse_size, options.get("num_gpus")) or tp * pp
    if num_gpus > MAX_GPUS:
        raise LlmsizeError(f"{num_gpus:,} GPUs is past the limit of {MAX_GPUS:,}")
    if num_gpus % (tp * pp):
        raise LlmsizeError(
            f"--num-gpus: {num_gpus} is no multiple of --tp x --pp, which is {tp * pp}"
        )
    if ep % tp and tp % ep:
        raise LlmsizeError(
            f"--ep {ep} and --tp {tp} share their GPUs, so one must divide the other"
        )
    if (in_stage := num_gpus // pp) % ep:
        raise LlmsizeError(
            f"--ep {ep} spreads experts over GPUs that are already there, and a stage has "
            f"{in_stage}; give --tp {ep}, or --num-gpus {ep * pp}"
        )
    return Layout(tp, pp, ep, num_gpus // (tp * pp))


def layout_problems(inventory: Inventory, layout: Layout) -> list[Problem]:
    """What does not divide, each with the degrees that do."""
    return [Problem("layout", message) for message in _what_does_not_divide(inventory, layout)]


def _what_does_not_divide(inventory: Inventory, layout: Layout) -> Iterator[str]:
    if uneven := _uneven_units(inventory, layout):
        working = _working(lambda tp: not _uneven_units(inventory, layout._replace(tp=tp)))
        yield f"{uneven} do not divide across --tp {layout.tp}; use --tp {working}"
    layers = sum(len(group.layers) for group in inventory.groups)
    if layout.pp > layers:
        yield f"{plural(layers, 'layer')} cannot fill --pp {layout.pp}; use at most {layers}"
    experts = {weight.copies for weight, _ in inventory.weights() if weight.component == "experts"}
    if layout.ep > 1 and not experts:
        yield f"there are no experts for --ep {layout.ep} to spread; leave it out"
    elif left_over := sorted(count for count in experts if count % layout.ep):
        working = _working(lambda ep: all(count % ep == 0 for count in experts))
        yield f"{left_over[0]} experts do not divide across --ep {layout.ep}; use --ep {working}"


def require_layout(name: str, inventory: Inventory, layout: Layout) -> None:
    for problem in layout_problems(inventory, layout):
        raise LlmsizeError(problem, name)


def tensor_degree(weight: Weight, layout: Layout) -> int:
    return layout.expert_tp if weight.component == "experts" else layout.tp


def _uneven_units(inventory: Inventory, layout: Layout) -> str | None:
    for weight, _ in inventory.weights():
        split, degree = weight.split, tensor_degree(weight, layout)
        if not split or split.noun == VOCABULARY or split.units % degree == 0:
            continue
        if not (split.replicates and degree % split.units == 0):
            return f"{split.units} {split.noun}"
    return None


def _working(works: Callable[[int], bool]) -> str:
    *most, last = (str(degree) for degree in _DEGREES_OFFERED if works(degree))
    return f"{', '.join(most)} or {last}" if most else last
