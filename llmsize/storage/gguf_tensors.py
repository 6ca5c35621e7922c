"""A model as llama.cpp's converter writes it, which is all that `llama-quantize` sees."""

from collections import Counter
from collections.abc import Iterator

from llmsize.inventory.lower import lower_mtp
from llmsize.inventory.records import Group, Piece, Weight
from llmsize.inventory.roles import Role
from llmsize.specs.attention import Attention, LatentAttention
from llmsize.specs.feedforward import Mlp, Moe
from llmsize.specs.model import AnyPart, Model
from llmsize.specs.recurrent import DeltaNet, Kda
from llmsize.storage.gguf_families import conversion_of
from llmsize.storage.gguf_rules import Category, Trait

# As `tensor_get_category` (src/llama-quant.cpp) reads the converter's names for them.
_CATEGORIES = {
    Role.HEAD: Category.OUTPUT,
    Role.EMBEDDING: Category.EMBEDDING,
    Role.LAYER_TABLE: Category.EMBEDDING,
    Role.Q: Category.QUERIES,
    Role.K: Category.KEYS,
    Role.V: Category.VALUES,
    Role.QKV: Category.VALUES,
    Role.ATTENTION_OUT: Category.ATTENTION_OUT,
    Role.GATE: Category.UP,
    Role.UP: Category.UP,
    Role.DOWN: Category.DOWN,
}


class Converted:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.conversion = conversion_of(model.family)
        self.mtp = (
            _mtp(model, self.conversion.mtp_has_tables) if self.conversion.keeps_mtp else None
        )
        self.layer_blocks = model.layer_blocks
        """The MTP layers' too."""
        if self.mtp:
            self.layer_blocks += [self.mtp.name] * len(self.mtp.layers)
        self._parts = [part for block in model.blocks.values() for part in block]
        self.experts = max((one.experts for one in self._parts if isinstance(one, Moe)), default=0)

    @property
    def traits(self) -> frozenset[Trait]:
        group_size, conversion = self._group_size(), self.conversion
        is_65b = conversion.has_65b and group_size <= 1
        traits: dict[Trait, bool] = {
            "grouped_by_4": group_size >= 4,
            "4_or_more_experts": self.experts >= 4,
            "8_experts": self.experts == 8,
            "70b": self.model.layers == conversion.layers_of_70b and not is_65b,
            "falcon": conversion.is_falcon,
        }
        return frozenset(trait for trait, holds in traits.items() if holds)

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

    def tensors_in(self, category: Category) -> list[int]:
        """For each layer, how many tensors of values, or how many down projections, it has."""
        count = self._value_tensors if category is Category.VALUES else _feed_forward_networks
        by_block = {name: sum(map(count, block)) for name, block in self.model.blocks.items()}
        return [by_block[name] for name in self.layer_blocks]

    def buffers(self) -> Iterator[tuple[str, int]]:
        """The name and elements of each F32 tensor that is no parameter, summed over the layers."""
        if self.conversion.has_balance_bias:
            layers = Counter(self.model.layer_blocks)
            blocks = self.model.blocks.items()
            experts = (
                layers[name] * part.experts
                for name, block in blocks
                for part in block
                if isinstance(part, Moe) and not part.router_bias
            )
            yield "balance_biases", sum(experts)
        if self.conversion.has_layer_scale:
            yield "layer_scales", self.model.layers
        yield "rope_factors", max(map(self._rope_factors, self._parts))

    def _group_size(self) -> int:
        """Query heads for each KV head in layer 0, which is 0 if it has no attention.

        A file with DeltaNet layers gives one count of heads for all its layers.
        """
        is_uniform = any(isinstance(part, DeltaNet) for part in self._parts)
        for part in self._parts if is_uniform else self.model.blocks[self.layer_blocks[0]]:
            if isinstance(part, Attention):
                return part.heads // part.kv_head_count
        return 0

    def _value_tensors(self, part: AnyPart) -> int:
        if isinstance(part, Attention):
            is_fused = part.fused and not self.conversion.splits_qkv
            return is_fused or not (part.shared_kv or part.keys_as_values)
        if isinstance(part, LatentAttention):
            return self.conversion.keeps_kv_up_whole
        return isinstance(part, DeltaNet | Kda)

    def _rope_factors(self, part: AnyPart) -> int:
        """`generate_extra_tensors` writes out the scalings that llama.cpp cannot compute."""
        if not (isinstance(part, Attention | LatentAttention) and (rope := part.rope)):
            return 0
        if rope.proportional or (rope.scaling and rope.scaling.type == "llama3"):
            return part.rotatable_size(self.model.hidden_size) // 2
        return len(rope.scaling.short_factors + rope.scaling.long_factors) if rope.scaling else 0


def split_kv_up(weight: Weight, part: LatentAttention) -> list[Weight]:
    """attn_k_b, which is transposed in each head, and attn_v_b."""
    heads = weight.shape[0] // (part.nope_dim + part.v_dim)
    keys = weight._replace(shape=(heads * part.kv_rank, part.nope_dim), own_name="k_up")
    values = weight._replace(shape=(heads * part.v_dim, part.kv_rank), own_name="v_up")
    return [keys, values] if part.nope_dim else [values]


def _feed_forward_networks(part: AnyPart) -> int:
    if isinstance(part, Moe):
        return 2 if part.shared_width else 1
    return isinstance(part, Mlp)


def _mtp(model: Model, has_tables: bool) -> Group | None:
    if not (group := lower_mtp(model)):
        return None
    shape = (model.vocab_size, model.hidden_size)
    added = [
        Weight(Role.EXTRA, "other", shape, "lookup", own_name=name)
        for name in ("mtp_embedding", "mtp_head")
        if has_tables
    ]
    added += (
        Weight(Role.EXTRA, "router", (piece.part.experts,), own_name="balance_bias")
        for piece in group.pieces
        if isinstance(piece.part, Moe)
    )
    return group._replace(pieces=(*group.pieces, Piece(None, tuple(added))))
