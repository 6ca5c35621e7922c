"""Quantize small random models with the real tools, and compare their bytes with `weights`.

    pip install -e . bitsandbytes llmcompressor auto-round nvidia-modelopt mlx-lm 'mlx[cpu]'
    python benchmarks/quantizers.py FOLDER

It needs no GPU. Checkpoints stay in FOLDER, so a second run only compares.
"""

import shutil
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import llmsize

SHAPE = {
    "vocab_size": 1024,
    "hidden_size": 256,
    "intermediate_size": 512,
    "num_hidden_layers": 4,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "head_dim": 128,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 256}
SHARED_EXPERT = {"shared_expert_intermediate_size": 256}
FAMILIES: dict[str, dict[str, Any]] = {
    "llama": {},
    "qwen2": {"tie_word_embeddings": True},
    "phi3": {},
    "gemma3_text": {},
    "gpt2": {"n_inner": 512, "num_key_value_heads": None, "intermediate_size": None},
    "mixtral": {"num_local_experts": 4},
    "qwen2_moe": EXPERTS | SHARED_EXPERT,
    "qwen3_moe": EXPERTS,
    "qwen3_next": EXPERTS
    | SHARED_EXPERT
    | {"linear_num_key_heads": 2, "linear_num_value_heads": 4},
    "deepseek_v3": {
        **{"n_routed_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 256},
        **{"n_group": 1, "topk_group": 1, "first_k_dense_replace": 1, "num_key_value_heads": 2},
        **{"q_lora_rank": 128, "kv_lora_rank": 128, "head_dim": 64},
    },
}
COMPRESSOR_SCHEMES = (
    "FP8_DYNAMIC",
    "FP8_BLOCK",
    "W8A8",
    "W4A16",
    "W4A16_ASYM",
    "NVFP4A16",
    "MXFP4A16",
)
MIXED_BITS = {
    ".*(layers|h)[.]0[.].*": {"bits": 8, "group_size": 64},
    ".*(layers|h)[.]3[.].*": {"bits": 16},
}
# What the tools' own examples leave out.
ROUTERS = ("gate", "shared_expert_gate")


def unquantized(family: str, out: Path) -> None:
    import torch
    from tokenizers import Tokenizer
    from tokenizers.models import WordLevel
    from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

    config = AutoConfig.for_model(family, **SHAPE | FAMILIES[family])
    AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(out)
    words = WordLevel({f"w{index}": index for index in range(config.vocab_size)}, unk_token="w0")
    PreTrainedTokenizerFast(tokenizer_object=Tokenizer(words), eos_token="w2").save_pretrained(out)


def loaded(source: Path, **options: Any) -> Any:
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(source, dtype="auto", device_map="cpu", **options)


def bitsandbytes(source: Path, out: Path, **settings: Any) -> None:
    from transformers import BitsAndBytesConfig

    config = BitsAndBytesConfig(bnb_4bit_quant_type="nf4", **settings)
    loaded(source, quantization_config=config).save_pretrained(out)


def llm_compressor(scheme: str, source: Path, out: Path) -> None:
    from llmcompressor import oneshot
    from llmcompressor.modifiers.quantization import QuantizationModifier
    from transformers import AutoTokenizer

    ignore = ["lm_head", *(rf"re:.*\.{name}$" for name in ROUTERS)]
    recipe = QuantizationModifier(targets="Linear", scheme=scheme, ignore=ignore)
    model, tokenizer = loaded(source), AutoTokenizer.from_pretrained(source)
    oneshot(model=model, tokenizer=tokenizer, recipe=recipe, pipeline="datafree")
    model.save_pretrained(out, save_compressed=True)


def auto_round(layout: str, source: Path, out: Path, scheme: str = "W4A16", **more: Any) -> None:
    from auto_round import AutoRound
    from auto_round.utils.device import CpuInfo
    from transformers import AutoTokenizer

    CpuInfo.bf16 = True  # On a CPU without it, the tool saves what it leaves alone in fp32.
    model, tokenizer = loaded(source), AutoTokenizer.from_pretrained(source)
    rounder = AutoRound(model, tokenizer, scheme=scheme, iters=0, disable_opt_rtn=True, **more)
    rounder.quantize_and_save(str(out), format=layout)


def modelopt(recipe: str, source: Path, out: Path) -> None:
    import modelopt.torch.quantization as quantization
    import torch
    from modelopt.torch.export import export_hf_checkpoint

    tokens = torch.arange(256)[None]
    model = quantization.quantize(
        loaded(source), getattr(quantization, recipe), lambda model: model(tokens)
    )
    export_hf_checkpoint(model, export_dir=out)


def mlx(source: Path, out: Path, **settings: Any) -> None:
    from mlx_lm import convert

    convert(str(source), str(out), quantize=True, **settings)


RECIPES: dict[str, Callable[[Path, Path], None]] = {
    "bitsandbytes int8": partial(bitsandbytes, load_in_8bit=True),
    "bitsandbytes nf4": partial(bitsandbytes, load_in_4bit=True),
    "bitsandbytes nf4-double": partial(
        bitsandbytes, load_in_4bit=True, bnb_4bit_use_double_quant=True
    ),
    **{
        f"llm-compressor {scheme}": partial(llm_compressor, scheme) for scheme in COMPRESSOR_SCHEMES
    },
    "auto-round gptq": partial(auto_round, "auto_gptq"),
    "auto-round awq": partial(auto_round, "auto_awq"),
    "auto-round own": partial(auto_round, "auto_round"),
    "auto-round own asym": partial(auto_round, "auto_round", scheme="W3A16", sym=False),
    "auto-round own mxfp4": partial(auto_round, "auto_round", scheme="MXFP4"),
    "auto-round own mixed": partial(auto_round, "auto_round", layer_config=MIXED_BITS),
    "modelopt fp8": partial(modelopt, "FP8_DEFAULT_CFG"),
    "modelopt fp8-channel": partial(modelopt, "FP8_PER_CHANNEL_PER_TOKEN_CFG"),
    "modelopt nvfp4": partial(modelopt, "NVFP4_DEFAULT_CFG"),
    "mlx-lm 4-bit": mlx,
    "mlx-lm 8-bit": partial(mlx, q_bits=8, q_group_size=32),
    "mlx-lm mixed": partial(mlx, quant_predicate="mixed_3_6"),
    **{f"mlx-lm {mode}": partial(mlx, q_mode=mode) for mode in ("mxfp4", "nvfp4")},
}


def checkpoint(out: Path, make: Callable[[Path], None]) -> Path | None:
    """The folder with its config, which a tool may nest, or None if the tool fails."""
    if not out.exists():
        try:
            with redirect_stdout(sys.stderr):
                make(out)
        except Exception as error:  # Each tool has families that it cannot convert.
            print(f"{out}: {error!r}", file=sys.stderr)
            shutil.rmtree(out, ignore_errors=True)
            out.mkdir(parents=True)
    return next((file.parent for file in out.rglob("*.safetensors")), None)


def comparison(folder: Path | None) -> str:
    if folder is None:
        return "the tool failed"
    model = llmsize.load(folder)
    result = llmsize.weights(model)
    measured = llmsize.weights(model, from_checkpoint=True).checkpoint.total_bytes
    words = f"{result.weight_format}: {result.total_bytes / measured - 1:+.3%} of {measured:,}"
    if span := result.ranges.get("total_bytes"):
        words += f", and {span[1] / measured - 1:+.3%} at the top of its range"
    return "; ".join((words, *result.warnings))


def main(root: Path) -> None:
    rows = []
    for family in FAMILIES:
        source = root / family / "bf16"
        checkpoint(source, partial(unquantized, family))
        for name, recipe in RECIPES.items():
            made = checkpoint(root / family / name.replace(" ", "-"), partial(recipe, source))
            rows.append(f"{name:28}{family:13}{comparison(made)}")
    print(*sorted(rows), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
