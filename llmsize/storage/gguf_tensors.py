"""A model as llama.cpp's converter writes it, which is all that `llama-quantize` sees."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import accumulate

from llmsize.inventory.records import Piece, Weight
from llmsize.inventory.roles import Role
from llmsize.specs.attention import Attention, LatentAttention
from llmsize.specs.feedforward import Mlp, Moe
from llmsize.specs.model import AnyPart, Block, Model
from llmsize.specs.recurrent import DeltaNet, Kda
from llmsize.storage.gguf_additions import mtp_block
from llmsize.storage.gguf_families import conversion_of
from llmsize.storage.gguf_rules import Category, Trait

# As `tensor_get_category` (src/llama-quant.cpp) reads the converter's names for them.
_CATEGORIES = {
    Role.HEAD: Category.OUTPUT,
    Role.EMBEDDING: Category.EMBEDDING,
    Role.LAYER_TABLE: Category.EMBEDDING,
    Role.Q: Category.QUERIES,
    Role.K: Category.KEYS,
    Role.INDEX_K: Category.KEYS,
    Role.V: Category.VALUES,
    Role.QKV: Category.VALUES,
    Role.ATTENTION_OUT: Category.ATTENTION_OUT,
    Role.GATE: Category.UP,
    Role.UP: Category.UP,
    Role.DOWN: Category.DOWN,
}
# A layer's tensors are taken in the order of their names: ffn_down, then _exps, then _shexp.
_FFN_ORDER = {"mlp": 0, "experts": 1, "shared_experts": 2}


class FileTensors:
    """The names, order and counts of tensors that the rules of a mix depend on."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.conversion = conversion_of(model.family)
        self.mtp = mtp_block(model, self.conversion)
        self.layer_blocks = model.layer_blocks
        """The MTP layers' too."""
        if self.mtp:
            self.layer_blocks += [self.mtp.name] * len(self.mtp.layers)
        self._parts = [part for block in model.blocks.values() for part in block]
        self.experts = max((one.experts for one in self._parts if isinstance(one, Moe)), default=0)

    @property
    def traits(self) -> frozenset[Trait]:
        gqa_ratio, conversion = self._gqa_ratio(), self.conversion
        is_65b = conversion.has_65b and gqa_ratio <= 1
        traits: dict[Trait, bool] = {
            "grouped_by_4": gqa_ratio >= 4,
            "4_or_more_experts": self.experts >= 4,
            "8_experts": self.experts == 8,
            "70b": self.model.layers == conversion.layers_of_70b and not is_65b,
            "falcon": conversion.is_falcon,
        }
        return frozenset(trait for trait, holds in traits.items() if holds)

    @property
    def is_confirmed(self) -> bool:
        """A model of no family must have only the kinds of tensor that Llama and Mixtral have."""
        settings = self.model.settings
        if settings.family:
            return self.conversion.confirmed
        is_plain = all(
            isinstance(part, Attention | Mlp | Moe) and not part.extra_weights
            for part in self._parts
        )
        return is_plain and settings.norm in ("rms", "centered_rms") and not settings.extra_weights

    @property
    def has_uncounted_mtp(self) -> bool:
        is_omitted = self.conversion.keeps_mtp and "mtp" in self.model.settings.omitted
        return is_omitted or self.conversion.has_undeclared_mtp

    @cached_property
    def has_mxfp4_experts(self) -> bool:
        if self.model.origin.file_bytes:  # A GGUF file has no schemes to tell by.
            return self.conversion.has_mxfp4_experts
        return self.experts > 0 and ships_mxfp4(self.model)

    def tensors(self, piece: Piece) -> Sequence[Weight]:
        part = piece.part
        if not isinstance(part, LatentAttention) or self.conversion.keeps_kv_up_whole:
            return piece.weights
        return [tensor for weight in piece.weights for tensor in _split_kv_up(weight, part)]

    def category(self, weight: Weight, part_key: str) -> Category:
        role = weight.role
        if weight.fused_into is Role.Q:
            return Category.QUERIES
        if weight.fused_into is Role.QKV and not self.conversion.splits_qkv:
            return Category.VALUES
        if role is Role.KV_UP and self.conversion.keeps_kv_up_whole:
            return Category.VALUES
        if role is Role.OUT and part_key == Kda.key:
            return Category.ATTENTION_OUT
        category = _CATEGORIES.get(role, Category.OTHER)
        if category is Category.EMBEDDING and self.model.tie_embeddings:
            return Category.OUTPUT
        return category

    def positions(
        self, category: Category, component: str, counts_each_down: bool
    ) -> tuple[Sequence[int], int]:
        """The index that the rules see in each layer, and the count that they hold it against."""
        blocks, layers = self.model.blocks, len(self.layer_blocks)
        if category is Category.VALUES:
            values = {name: sum(map(self._has_values, block)) for name, block in blocks.items()}
            starts = self._running_total(values)
            return starts[:-1], starts[-1]
        if self.experts > 1 and not counts_each_down:
            return range(layers), layers
        networks = {name: _ffn_ranks(block) for name, block in blocks.items()}
        starts = self._running_total({name: len(found) for name, found in networks.items()})
        ahead = {
            name: bisect_left(found, _FFN_ORDER[component]) for name, found in networks.items()
        }
        return [starts[layer] + ahead[name] for layer, name in enumerate(self.layer_blocks)], layers

    def _gqa_ratio(self) -> int:
        """Query heads for each KV head in layer 0, which is 0 if it has no attention.

        A file with DeltaNet layers gives one count of heads for all its layers.
        """
        is_uniform = any(isinstance(part, DeltaNet) for part in self._parts)
        for part in self._parts if is_uniform else self.model.blocks[self.layer_blocks[0]]:
            if isinstance(part, Attention):
                return part.heads // part.kv_head_count
        return 0

    def _running_total(self, by_block: Mapping[str, int]) -> list[int]:
        return list(accumulate(map(by_block.__getitem__, self.layer_blocks), initial=0))

    def _has_values(self, part: AnyPart) -> bool:
        if isinstance(part, Attention):
            is_fused = part.fused and not self.conversion.splits_qkv
            return is_fused or not (part.shared_kv or part.keys_as_values)
        if isinstance(part, LatentAttention):
            return self.conversion.keeps_kv_up_whole
        return isinstance(part, DeltaNet | Kda)


def _split_kv_up(weight: Weight, part: LatentAttention) -> list[Weight]:
    """attn_k_b, which is transposed in each head, and attn_v_b. Other weights stay whole."""
    if weight.role is not Role.KV_UP:
        return [weight]
    heads = weight.shape[0] // (part.nope_dim + part.v_dim)
    keys = weight._replace(shape=(heads * part.kv_rank, part.nope_dim), own_name="k_up")
    values = weight._replace(shape=(heads * part.v_dim, part.kv_rank), own_name="v_up")
    return [keys, values] if part.nope_dim else [values]


def _ffn_ranks(block: Block) -> list[int]:
    """The ranks of its feed-forward networks, in order."""
    components = ["mlp" for part in block if isinstance(part, Mlp)]
    for part in block:
        if isinstance(part, Moe):
            components += ["experts", "shared_experts"] if part.shared_width else ["experts"]
    return sorted(_FFN_ORDER[component] for component in components)


def ships_mxfp4(model: Model) -> bool:
    return any(scheme.format == "mxfp4" for scheme in model.settings.quantization)
