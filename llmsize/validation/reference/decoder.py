"""The whole model: an embedding, blocks of residual branches, and a head."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from llmsize.specs.model import AnyPart, Block, Model, Settings
from llmsize.validation.reference import attention, feedforward, latent, recurrent
from llmsize.validation.reference.cache import ForwardPass, KvCache
from llmsize.validation.reference.layers import Linear, Norm, counted_as, held, softcap
from llmsize.validation.reference.sizes import block_order

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}

MODULES: Mapping[str, Callable[[Any, Settings], nn.Module]] = {
    "attention": attention.AttentionModule,
    "mla": latent.LatentAttentionModule,
    "compressed_attention": latent.CompressedAttentionModule,
    "mamba": recurrent.MambaModule,
    "mamba2": recurrent.Mamba2Module,
    "deltanet": recurrent.DeltaNetModule,
    "kda": recurrent.KdaModule,
    "conv": recurrent.ShortConvModule,
    "mlp": feedforward.MlpModule,
    "moe": feedforward.MoeModule,
    "layer_embedding": feedforward.LayerEmbeddingModule,
}


def _norm_if(wanted: bool, settings: Settings) -> nn.Module:
    return Norm(settings.hidden_size, kind=settings.norm) if wanted else nn.Identity()


class Branch(nn.Module):
    def __init__(self, part: AnyPart, settings: Settings) -> None:
        super().__init__()
        self.part = part
        self.has_own_norm = part.norms in ("before", "both")
        self.before = _norm_if(self.has_own_norm, settings)
        self.body = MODULES[part.key](part, settings)
        self.after = _norm_if(part.norms in ("after", "both"), settings)
        self.extra = held(part.extra_weights, settings.hidden_size, getattr(part, "experts", 0))


class DecoderLayer(nn.Module):
    """For Llama: h' = h + Attention(RMSNorm(h)), and then out = h' + MLP(RMSNorm(h'))."""

    def __init__(self, parts: Block, settings: Settings) -> None:
        super().__init__()
        self.branches = nn.ModuleList(Branch(part, settings) for part in parts)

    def forward(self, h: Tensor, step: ForwardPass) -> Tensor:
        source = normed = h
        branch: Any
        for branch in self.branches:
            if not branch.part.parallel:
                source = normed = h
            if branch.has_own_norm:
                normed = branch.before(source)
            h = h + branch.after(branch.body(normed, step))
        return h


class Decoder(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.settings = settings = model.settings
        hidden, narrow = settings.hidden_size, settings.embedding_dim
        table = nn.Embedding(settings.vocab_size, narrow or hidden)
        self.embedding = counted_as("embedding", table)
        self.project_in = Linear(narrow, hidden) if narrow else nn.Identity()
        self.positions = None
        if settings.learned_positions:
            rows = settings.position_offset + (settings.context or 0)
            self.positions = counted_as("embedding", nn.Embedding(rows, hidden))
        self.embedding_norm = _norm_if(settings.embedding_norm, settings)
        self.blocks = nn.ModuleList(
            DecoderLayer(model.blocks[name], settings) for name in block_order(model)
        )
        self.extra = held(settings.extra_weights, hidden)
        self.final_norm = _norm_if(settings.final_norm, settings)
        self.project_out = Linear(hidden, narrow) if narrow else nn.Identity()
        outputs = settings.vocab_size if settings.head_outputs is None else settings.head_outputs
        head = Linear(narrow or hidden, outputs, settings.head_bias) if outputs else nn.Identity()
        self.head = counted_as("head", head)
        if settings.tie_embeddings:
            self.head.weight = self.embedding.weight

    def forward(
        self, tokens: Tensor, cache: KvCache | None = None, *, skip_masked: bool = False
    ) -> Tensor:
        """Logits for (batch, tokens). With a cache, the tokens follow those that it has seen."""
        h = self.project_in(self.embedding(tokens))
        step = ForwardPass(tokens, h, cache, DTYPES[self.settings.state_dtype], skip_masked)
        if self.positions:
            rows = torch.arange(step.start, step.end, device=tokens.device)
            h = h + self.positions(rows + self.settings.position_offset)
        h = self.embedding_norm(h)
        for block in self.blocks:
            h = block(h, step)
        if cache:
            cache.length = step.end
        logits = self.head(self.project_out(self.final_norm(h)))
        return softcap(logits, self.settings.logit_softcap)


def build(model: Model, device: str = "cpu") -> Decoder:
    """With random weights, made on `device` in the model's dtype so that no wider copy exists."""
    usual = torch.get_default_dtype()
    torch.set_default_dtype(DTYPES[model.dtype])
    try:
        with torch.device(device):
            return Decoder(model)
    finally:
        torch.set_default_dtype(usual)
