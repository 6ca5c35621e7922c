"""Offloading, optimizers, adapters, DPO and GRPO, by hand and against published runs."""

import pytest

import llmsize
from tests.samples import LLAMA_CONFIG, LLAMA_TOTAL

P, V, H, F, LAYERS = LLAMA_TOTAL, 128256, 4096, 14336, 32
ADAPTERS = 41_943_040  # At rank 16.
GIB = 2**30
LLAMA = llmsize.load(LLAMA_CONFIG)


def train(model=LLAMA, **options):
    return llmsize.train(model, **options)


@pytest.mark.parametrize(
    ("name", "moment_bytes"),
    [
        ("adamw_torch_4bit", 2 * (0.5 + 4 / 128)),
        ("adamw_torch_8bit", 2 * (1 + 4 / 256)),
        ("adamw32bit", 8),
        ("lion_32bit", 4),
        ("rmsprop", 2),
        ("adafactor", 0),
        ("ADAMW-TORCH-FUSED", 4),
    ],
)
def test_optimizers_by_their_usual_names(name, moment_bytes):
    assert train(precision="bf16", optimizer=name).model_state_bytes == (4 + moment_bytes) * P


def test_a_paged_optimizers_moments_count_on_the_host():
    result = train(precision="bf16", optimizer="paged_adamw_32bit")
    assert (result.model_state_bytes, result.host_bytes, result.offload) == (4 * P, 8 * P, ())


def test_only_what_must_be_paged_out_needs_ram():
    options = {"precision": "bf16", "ctx": 1024, "checkpointing": True, "ram": "16GiB"}
    options |= {"optimizer": "paged_adamw_32bit"}
    # 30 GiB of weights and gradients, and 60 GiB of moments.
    assert train(**options, gpu="h200").fits
    assert train(**options, gpu="a100-40").shortfall.endswith("short of RAM")


def test_autocasts_copies_stay_on_the_gpu_when_activations_leave_it():
    options = {"precision": "amp", "offload": "activations", "ctx": 64}
    forward = train(**options).phase_bytes["forward"]
    assert forward == pytest.approx(12 * P + 2 * (P - V * H), rel=0.01)


def test_an_unknown_optimizer_is_refused_with_the_nearest():
    with pytest.raises(llmsize.LlmsizeError, match="did you mean paged_adamw_8bit"):
        train(optimizer="paged_adam_8bit")


def test_the_optimizer_in_backward_never_holds_all_the_gradients():
    options = {"precision": "bf16", "ctx": 64, "checkpointing": True}
    assert train(**options).peak_bytes >= 8 * P
    # The largest gradient at any one time is the head's, or the embedding's.
    in_backward = train(**options, optimizer_in_backward=True).peak_bytes
    assert in_backward == pytest.approx(6 * P + 2 * V * H, rel=0.001)


def test_offloaded_activations_leave_two_layers_on_the_gpu():
    options = {"lora": 16, "checkpointing": True, "ctx": 4096}
    kept, offloaded = train(**options), train(**options, offload="activations")
    layer_input = 2 * 4096 * H
    assert offloaded.host_bytes == LAYERS * layer_input
    assert kept.peak_bytes - offloaded.peak_bytes == (LAYERS - 2) * layer_input


def test_fsdp_offloads_the_optimizer_with_the_weights():
    result = train(precision="bf16", num_gpus=8, offload="weights")
    assert (result.offload, result.zero) == (("optimizer", "weights"), 3)
    assert (result.model_state_bytes, result.host_bytes) == (0, 8 * P / 8)


def test_the_verdict_covers_a_nodes_ram_where_it_is_given():
    options = {"gpu": "2x4090", "framework": "deepspeed", "offload": "optimizer,weights"}
    options |= {"ctx": 1024, "checkpointing": True}
    # 18 bytes a parameter are 135 GiB, over both GPUs.
    assert train(**options, ram="256GiB").verdict == "fits"
    short = train(**options, ram="128GiB")
    assert (short.fits, short.verdict, short.max_batch) == (False, "no", 0)
    assert short.shortfall.endswith("short of RAM")
    assert any("--ram" in note for note in train(**options).assumptions)


def test_offloading_frees_nothing_where_memory_is_unified():
    options = {"gpu": "m4-max", "ram": "128GiB", "ctx": 512, "checkpointing": True}
    assert not train(**options, offload="optimizer,weights").fits


def test_8_bit_lora():
    linears = P - 2 * V * H - 65 * H
    result = train(lora=16, quant="int8")
    expected = linears + 2 * (P - linears) + 4 * ADAPTERS
    assert result.weight_format == "int8"
    assert result.breakdown_bytes["weights"] == pytest.approx(expected, rel=0.001)


def test_nf4_without_double_quantization_has_fp32_scales():
    linears = P - 2 * V * H - 65 * H
    sizes = [train(lora=16, quant="nf4", no_double_quant=no).model_state_bytes for no in (1, 0)]
    assert sizes[0] - sizes[1] == pytest.approx(linears / 64 * (4 - 1 - 4 / 256), rel=0.001)


def test_16_bit_adapters_take_half_the_state():
    assert train(lora=16, adapter_dtype="bfloat16").model_state_bytes == 2 * P + 8 * ADAPTERS
    assert train(lora=16, framework="torchtune").model_state_bytes == 2 * P + 8 * ADAPTERS


def test_dropout_saves_a_mask_of_each_adapters_input():
    with_masks, without = (train(lora=16, ctx=1024, lora_dropout=p) for p in (0.05, "0.0"))
    assert with_masks.peak_bytes - without.peak_bytes == 1024 * LAYERS * (6 * H + F)


def test_a_saved_module_is_a_trained_copy_beside_the_original():
    options = {"lora": 16, "modules_to_save": "embed_tokens,lm_head"}
    assert train(**options).trainable == ADAPTERS + 2 * V * H
    assert train(**options).model_state_bytes == 2 * P + 16 * ADAPTERS + 8 * 2 * V * H
    widened = train(**options, adapter_dtype="fp32")
    assert widened.model_state_bytes == 2 * P + 16 * widened.trainable


def test_qlora_leaves_experts_in_16_bits_unless_told(run):
    line = "train qwen3-30b-a3b --gpu 5090 --lora 16 --lora-targets q_proj,v_proj --quant nf4"
    line += " --checkpointing --ctx 2k --json"
    answer = run(*line.split()).json
    assert answer["breakdown_bytes"]["weights"] > 2 * 48 * 128 * 3 * 2048 * 768
    assert (answer["fits"], answer["remedies"][0]["flags"]) == (False, "--quantize-experts")
    told = run(*line.split(), "--quantize-experts").json
    assert (told["fits"], told["warnings"]) == (True, [])


@pytest.mark.parametrize(
    ("options", "more"),
    [
        # An element has 4 bits and a 64th of an fp32 scale: 27 x (2 - 1/2 - 4/64) is 38.81.
        ({"quant": "nf4", "no_double_quant": True}, "38.8 GiB"),
        # An expert's 768 + 768 + 2,048 rows each have an fp32 scale: 27 x (2 - 1) - 0.082 is 26.92.
        ({"quant": "int8"}, "26.9 GiB"),
    ],
)
def test_the_cost_of_16_bit_experts_is_over_the_format_asked_for(options, more):
    """48 layers of 128 experts, each with 3 matrices of 2,048 x 768, are 27 x 2**30 elements."""
    (warning,) = train("qwen3-30b-a3b", lora=16, **options).warnings
    assert f"which takes {more} more" in warning


@pytest.mark.parametrize(
    ("options", "reference_bytes"),
    [
        ({"method": "dpo"}, 2 * P),
        ({"method": "dpo", "precision": "amp"}, 4 * P),
        ({"method": "dpo", "num_gpus": 8, "zero": 3}, 2 * P / 8),
        ({"method": "dpo", "num_gpus": 8, "zero": 2}, 2 * P),
        ({"method": "dpo", "lora": 16}, 0),
        ({"method": "dpo", "reference_model": "none"}, 0),
        ({"method": "grpo"}, 0),
        ({"method": "grpo", "reference_model": "copy"}, 2 * P),
    ],
    ids=str,
)
def test_the_reference_model(options, reference_bytes):
    assert train(**options).breakdown_bytes["reference"] == reference_bytes


def test_dpo_runs_pairs_and_one_more_forward_pass():
    sft, dpo = (train(method=method, batch=3, tokens="1B") for method in ("sft", "dpo"))
    assert dpo.tokens_per_step == 2 * sft.tokens_per_step
    assert dpo.training_flops == pytest.approx(sft.training_flops * 4 / 3)


def test_grpo_keeps_a_cache_for_a_whole_steps_completions():
    result = train(method="grpo", lora=16, batch=4, grad_accum=64, ctx=1024, checkpointing=True)
    assert result.peak_phase == "generation"
    assert result.breakdown_bytes["generation"] == 4 * 64 * 1024 * 131_072


@pytest.mark.parametrize("degree", ["tp", "pp"])
def test_a_split_model_splits_that_cache(degree):
    options = {"method": "grpo", "lora": 16, "grad_accum": 512, "ctx": 1024, "checkpointing": True}
    assert train(**options, **{degree: 4}).breakdown_bytes["generation"] == 128 * 1024 * 131_072


def test_an_adapter_that_peft_refuses_draws_a_warning():
    assert "out_proj" in train("mamba-2.8b", lora=8).warnings[0]
    assert not train("mamba-2.8b", lora=8, lora_targets="in_proj,x_proj").warnings


def test_the_headline_says_how_much_ram_offloading_takes(run):
    line = "train llama3-8b --gpu 4090 --offload weights --checkpointing --ctx 1k"
    assert "with ~120 GiB of RAM" in run(*line.split()).out.splitlines()[0]


def test_a_colocated_vllm_takes_its_share_throughout():
    options = {"method": "grpo", "lora": 16, "ctx": 1024, "gpu": "h100"}
    shared, apart = train(**options, colocate_vllm=0.3), train(**options, vllm_server=True)
    assert shared.peak_bytes - apart.peak_bytes == pytest.approx(0.3 * shared.usable_bytes, abs=2)
    assert any("leaves out generation" in note for note in shared.assumptions)
    assert "leave out generation" in train(**options, tokens="1B").warnings[0]


def test_a_vllm_too_small_for_the_weights_would_not_start():
    result = train(method="grpo", lora=16, ctx=1024, gpu="h100", colocate_vllm=0.1)
    assert not result.fits
    assert "cannot hold its weights" in result.obstacles[0]


@pytest.mark.parametrize(
    ("options", "peak_gib"),
    [
        # torchtune's README, for Llama 3.2 3B on 2 x 4,096 tokens.
        ({"kernels": "plain"}, 60.0),
        ({}, 51.0),
        ({"fused_loss": True, "checkpointing": True, "optimizer_in_backward": True}, 23.1),
    ],
    ids=str,
)
def test_torchtunes_published_peaks(options, peak_gib):
    result = train("llama3.2-3b", framework="torchtune", batch=2, ctx=4096, **options)
    assert result.peak_bytes / GIB == pytest.approx(peak_gib, rel=0.05)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--modules-to-save lm_head", "needs a rank"),
        ("--quantize-experts", "add --lora 16 --quant nf4"),
        ("--optimizer-in-backward --grad-accum 2", "use --grad-accum 1"),
        ("--optimizer-in-backward --num-gpus 2", "give --zero 3"),
        ("--optimizer-in-backward --framework megatron", "keeps all the gradients"),
        ("--method dpo --reference-model shared", "--lora"),
        ("--method grpo --ctx 512 --output 1k", "do not fit in --ctx 512"),
        ("--method ppo", "not one of sft, dpo, grpo"),
    ],
)
def test_refusals(run, flags, words):
    outcome = run("train", "llama3-8b", *flags.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert words in " ".join(outcome.err.split())


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--colocate-vllm 0.3", "no effect without --method grpo"),
        ("--overlap-comm", "no effect without --framework deepspeed"),
        ("--no-sync", "no effect without FSDP"),
        ("--checkpointing --recompute none", "--recompute is used"),
        ("--grad-accum 2 --global-batch 8", "--grad-accum is used"),
        ("--lora 8 --modules-to-save pooler", "pooler names no module"),
    ],
)
def test_a_flag_that_does_nothing_draws_a_warning(run, flags, words):
    outcome = run("train", "llama3-8b", *flags.split())
    assert outcome.status == 0
    assert words in " ".join(outcome.err.split())
