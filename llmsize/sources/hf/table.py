"""Every `model_type` that llmsize reads. Their defaults are in defaults.yaml."""

from collections.abc import Mapping
from typing import NamedTuple

from llmsize.errors import quoted, suggestion
from llmsize.sources.hf import towers
from llmsize.sources.hf.builders import Importer
from llmsize.sources.hf.families import (
    cohere,
    deepseek,
    gemma,
    gpt,
    llama,
    mamba,
    olmo,
    phi,
    qwen,
    sparse,
)


class Wrapper(NamedTuple):
    """A multimodal model: a language model in `text_config`, and a vision tower beside it."""

    text_type: str
    tower: towers.Tower
    text_decides_tying: bool = False
    """Where the wrapper and `text_config` disagree on a tied head, checkpoints follow the text."""


IMPORTERS: Mapping[str, Importer] = {
    "bamba": mamba.bamba,
    "bloom": gpt.bloom,
    "cohere": cohere.cohere,
    "cohere2": cohere.cohere2,
    "deepseek_v2": deepseek.deepseek_v2,
    "deepseek_v3": deepseek.deepseek_v3,
    "deepseek_v32": deepseek.deepseek_v32,
    "deepseek_v4": deepseek.deepseek_v4,
    "ernie4_5_moe": sparse.ernie4_5_moe,
    "exaone": llama.llama,
    "exaone4": olmo.exaone4,
    "falcon": gpt.falcon,
    "falcon_h1": mamba.falcon_h1,
    "falcon_mamba": mamba.mamba,
    "gemma": gemma.gemma,
    "gemma2": gemma.gemma2,
    "gemma3_text": gemma.gemma3,
    "gemma4_text": gemma.gemma4,
    "glm4_moe": sparse.glm4_moe,
    "glm_moe_dsa": deepseek.glm_moe_dsa,
    "gpt2": gpt.gpt2,
    "gpt_bigcode": gpt.gpt_bigcode,
    "gpt_neox": gpt.gpt_neox,
    "gpt_oss": sparse.gpt_oss,
    "gptj": gpt.gptj,
    "granite": llama.llama,
    "granitemoe": llama.granitemoe,
    "granitemoehybrid": mamba.granitemoehybrid,
    "hunyuan_v1_moe": sparse.hunyuan_v1_moe,
    "jamba": mamba.jamba,
    "kimi_k2": deepseek.deepseek_v3,
    "kimi_linear": deepseek.kimi_linear,
    "lfm2": mamba.lfm2,
    "lfm2_moe": mamba.lfm2_moe,
    "llama": llama.llama,
    "llama4_text": llama.llama4,
    "mamba": mamba.mamba,
    "mamba2": mamba.mamba2,
    "mimo_v2_flash": sparse.mimo_v2_flash,
    "minicpm3": deepseek.minicpm3,
    "minimax_m2": sparse.minimax_m2,
    "ministral": llama.mistral,
    "ministral3": llama.mistral,
    "mistral": llama.mistral,
    "mixtral": llama.mixtral,
    "mpt": gpt.mpt,
    "nemotron_h": mamba.nemotron_h,
    "olmo": olmo.olmo,
    "olmo2": olmo.olmo2,
    "olmo3": olmo.olmo3,
    "olmoe": olmo.olmoe,
    "opt": gpt.opt,
    "phi": phi.phi,
    "phi3": phi.phi3,
    "phimoe": phi.phimoe,
    "qwen2": qwen.qwen2,
    "qwen2_5_vl_text": qwen.qwen2,
    "qwen2_moe": qwen.qwen2_moe,
    "qwen2_vl_text": qwen.qwen2,
    "qwen3": qwen.qwen3,
    "qwen3_5_moe_text": qwen.qwen3_5_moe,
    "qwen3_5_text": qwen.qwen3_5,
    "qwen3_moe": qwen.qwen3_moe,
    "qwen3_next": qwen.qwen3_next,
    "qwen3_vl_moe_text": qwen.qwen3_moe,
    "qwen3_vl_text": qwen.qwen3,
    "seed_oss": llama.seed_oss,
    "smollm3": llama.smollm3,
    "stablelm": phi.stablelm,
    "starcoder2": gpt.starcoder2,
}

WRAPPERS: Mapping[str, Wrapper] = {
    "gemma3": Wrapper("gemma3_text", towers.gemma3),
    "gemma4": Wrapper("gemma4_text", towers.gemma4),
    "kimi_k25": Wrapper("deepseek_v3", towers.kimi_k25, text_decides_tying=True),
    "llama4": Wrapper("llama4_text", towers.llama4, text_decides_tying=True),
    "llava": Wrapper("llama", towers.llava, text_decides_tying=True),
    "mistral3": Wrapper("mistral", towers.mistral3, text_decides_tying=True),
    "qwen2_5_vl": Wrapper("qwen2_5_vl_text", towers.qwen2_5_vl, text_decides_tying=True),
    "qwen2_vl": Wrapper("qwen2_vl_text", towers.qwen2_vl, text_decides_tying=True),
    "qwen3_5": Wrapper("qwen3_5_text", towers.qwen3_5),
    "qwen3_5_moe": Wrapper("qwen3_5_moe_text", towers.qwen3_5),
    "qwen3_vl": Wrapper("qwen3_vl_text", towers.qwen3_vl),
    "qwen3_vl_moe": Wrapper("qwen3_vl_moe_text", towers.qwen3_vl),
}


def parse_model_type(value: object) -> str:
    known = sorted([*IMPORTERS, *WRAPPERS])
    if (name := str(value).strip().lower()) not in known:
        advice = suggestion(name, known, "docs/models.md lists them")
        raise ValueError(f"{quoted(value)} is not a known model type; {advice}")
    return name
