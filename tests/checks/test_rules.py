"""Each rule, on a file that trips it and on the nearest one that does not."""

import pytest

from llmsize import check
from llmsize.checks.rules import RULES
from tests.samples import LLAMA_CONFIG, LLAMA_SPEC, LLAMA_TOTAL

GIB = 2**30
# 2 x (32 layers x 218,103,808 + the head's 525,336,576), and scores over 4096.5 positions.
LLAMA_FLOPS = 2 * (32 * 218_103_808 + 525_336_576) + 32 * 4 * 4096 * 8193 // 2


def config(*without, options=None, **changes):
    data = {key: value for key, value in LLAMA_CONFIG.items() if key not in without}
    return "config.json", data | changes, options or {}


def spec(old, new, **options):
    assert old in LLAMA_SPEC
    return "model.yaml", LLAMA_SPEC.replace(old, new), options


def llama(**options):
    return config(options=options)


def experts(top_k, **options):
    return spec(
        "mlp: {width: 14336}", f"moe: {{experts: 8, top_k: {top_k}, width: 2048}}", **options
    )


def qwen(**changes):
    return config(model_type="qwen2", **changes)


def twice(layers):
    return "config.json", f'{{"model_type": "llama", "n_layer": 2, "n_layer": {layers}}}', {}


def windowed(window):
    return spec(
        "8}\nmlp: {width: 14336}\nrope: {base: 500000}",
        f"8, window: {window}}}\nmlp: {{width: 14336}}\nrope: {{base: 100}}",
    )


FULL = ["full_attention"]
KV = "num_key_value_heads"
CASES = [
    ("E101", ("config.json", '{"model_type": "lla', {}), config()),
    ("E102", config(num_hidden_layers=-2), config(num_hidden_layers=2)),
    ("E102", spec("kv_heads", "kv_head"), spec("kv_heads: 8", "kv_heads: 4")),
    ("E103", config(KV, num_key_value_head=8), config(num_key_value_head=8)),
    ("E103", config(KV, num_ky_value_head=8), config(KV, num_ky_vlue_head=8)),
    ("E103", config(KV, xnum_key_value_heads=8), config(KV, _num_key_value_heads=8)),
    ("W103", config(kv_lora_rank=512), config(kv_lora_rank=None)),
    (
        "W105",
        llama(from_file=["vllm serve m --cpu-offload-gb 4"]),
        llama(from_file=["vllm serve m --port 80"]),
    ),
    (
        "W104",
        config(architectures=["LlamaForCausalLMEagle3"]),
        config(architectures=["Eagle2Chat"]),
    ),
    ("E201", config(num_key_value_heads=5), config(num_key_value_heads=4)),
    ("E202", spec("32, kv", "24, kv"), spec("32, kv", "24, head_dim: 128, kv")),
    ("E203", config(head_dim=127), config(head_dim=126)),
    ("E204", experts(9), experts(8)),
    ("E205", qwen(layer_types=FULL * 31), qwen(layer_types=FULL * 32)),
    ("E205", qwen(layer_types=FULL * 33), qwen(layer_types=FULL * 33, num_nextn_predict_layers=1)),
    ("E301", llama(tp=3), llama(tp=16)),
    ("E301", llama(pp=33), llama(pp=32)),
    ("E301", experts(2, ep=3), experts(2, ep=4)),
    ("E301", experts(2, ep=3, engine="sglang"), experts(2, ep=3, tp=1, engine="vllm")),
    # 14,336 channels are 112 groups of 128, which 16 GPUs share out and 32 do not.
    ("E302", llama(engine="vllm", quant="awq", tp=32), llama(engine="vllm", quant="awq", tp=16)),
    ("B105", llama(gpu="v100", quant="awq"), llama(gpu="t4", quant="awq")),
    ("B101", llama(max_params=LLAMA_TOTAL - 1), llama(max_params=LLAMA_TOTAL)),
    ("B102", experts(8, max_active="5B"), experts(2, max_active="5B")),
    ("B103", llama(max_flops=LLAMA_FLOPS - 1), llama(max_flops=LLAMA_FLOPS)),
    ("B104", llama(max_kv_cache=16 * GIB - 1, batch=16), llama(max_kv_cache="16GiB", batch=16)),
    ("B104", llama(max_kv_cache="512MiB"), llama(max_kv_cache="512MiB", kv_dtype="fp8")),
    ("B105", llama(gpu="4090", batch=16), llama(gpu="4090", batch=16, tp=2)),
    (
        "B105",
        llama(gpu_memory="12GiB"),
        llama(gpu_memory="12GiB", quant="Q4_K_M", engine="llama.cpp"),
    ),
    (
        "B201",  # One more layer adds 1/32 to the cache.
        spec("layers: 32", "layers: 33", baseline="llama3-8b", max_growth="3.12%"),
        spec("layers: 32", "layers: 33", baseline="llama3-8b", max_growth="3.125%"),
    ),
    (
        "W101",
        config(model_type="wombat"),
        config(model_type="wombat", options={"as_type": "llama"}),
    ),
    ("W102", twice(3), twice(2)),
    (
        "W201",  # 2 pi x 10,000^(126/128) is 54,410.1.
        config(rope_theta=10_000, max_position_embeddings=54_411),
        config(rope_theta=10_000, max_position_embeddings=54_410),
    ),
    ("W201", windowed(1024), windowed(512)),  # 2 pi x 100^(126/128) is 585.
    ("W202", qwen(sliding_window=4096), qwen(sliding_window=4096, use_sliding_window=False)),
    ("W202", config(sliding_window=4096), config(sliding_window=None)),
    ("W203", config(vocab_size=50_257), config(vocab_size=50_304)),
    ("W203", config(intermediate_size=10_923), config(intermediate_size=11_008)),
    ("W203", config(head_dim=100), config(head_dim=96)),
    ("A101", config(intermediate_size=32_768), config(intermediate_size=10_923)),
    ("A101", spec("14336", "10923, gated: false"), spec("14336", "16384, gated: false")),
    ("A101", experts(2), experts(6)),
    ("A102", config(head_dim=256), config(head_dim=128)),
    ("A103", config(num_hidden_layers=41), config(num_hidden_layers=40)),
    ("A103", config(num_hidden_layers=20), config(num_hidden_layers=21)),
    ("A104", config(num_hidden_layers=8), config(num_hidden_layers=8, tie_word_embeddings=True)),
]


@pytest.fixture
def result(write):
    return lambda name, content, options: check(write(name, content), **options)


@pytest.mark.parametrize(("code", "tripping", "sound"), CASES, ids=[case[0] for case in CASES])
def test_a_rule_trips_on_its_fault_alone(result, code, tripping, sound):
    tripped, passed = result(*tripping), result(*sound)
    assert code in [finding.code for finding in tripped.findings]
    assert tripped.ok == (code[0] in "WA")
    assert code not in [finding.code for finding in passed.findings]
    assert passed.ok


def test_every_rule_has_a_case():
    assert {case[0] for case in CASES} == {rule.code for rule in RULES.values()}


def test_llama_draws_nothing_at_all(result):
    assert result(*llama(strict=True, advice=True)).findings == ()


def test_a_finding_points_at_the_key_and_says_what_to_do(result):
    [finding] = result(*spec("kv_heads: 8", "kv_heads: 5")).findings
    assert (finding.line, finding.column, finding.severity) == (6, 24, "error")
    assert finding.message.endswith("use 4 or 8")


def test_a_fault_that_blocks_share_is_reported_once(result):
    blocks = "blocks: {a: [attention, mlp], b: [{attention: {window: 8}}, mlp]}\npattern: [a, b]\n"
    text = LLAMA_SPEC.replace("kv_heads: 8", "kv_heads: 5") + blocks
    assert len(result("model.yaml", text, {}).findings) == 1


def test_gated_advice_gives_eight_thirds(result):
    [finding] = result(*config(intermediate_size=32_768)).findings
    assert "10,923" in finding.message


def test_generation_settings_are_not_misspellings(result):
    tower = {"depth": 2, "embed_dim": 64, "hidden_size": 4096, "num_beams": 1}
    assert result(*config(model_type="qwen2_vl", vision_config=tower)).ok


@pytest.mark.parametrize(
    ("options", "where"),
    [
        ({"gpu": "4090"}, "on each GPU"),
        ({"gpu": "4090", "pp": 2}, "on the fullest GPU"),
        ({"gpu": "4090", "engine": "llama.cpp", "offload": "auto", "ram": "8GiB"}, "of RAM"),
    ],
)
def test_a_misfit_says_what_is_short(options, where):
    """Llama 3 70B is 131 GiB in bf16, which is more than two cards of 24 GiB hold."""
    (finding,) = check("llama3-70b", select="B105", **options).findings
    assert f" GiB short {where};" in finding.message
