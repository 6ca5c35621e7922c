"""Promises that hold for any model and any options, on seeded random ones."""

import math
import shlex

from hypothesis import assume, given, reject, settings
from hypothesis import strategies as st

import llmsize
from llmsize.sources.documents import parse_document
from llmsize.sources.presets import preset_files
from llmsize.specs.shorten import shorten

PRESETS = st.sampled_from(sorted(preset_files()))
GPUS = st.sampled_from(["t4", "4090", "a100", "h100", "h200", "mi300x"])
CONTEXTS = st.sampled_from([512, 1024, 5000, 32768])
LAYOUTS = {
    "tp": st.sampled_from([2, 8]),
    "pp": st.just(2),
    "dp": st.just(2),
    "enable_expert_parallel": st.booleans(),
}
SERVING = st.fixed_dictionaries(
    {"gpu": GPUS, "ctx": CONTEXTS, "batch": st.sampled_from([1, 8, 2000])},
    optional=LAYOUTS
    | {
        "quant": st.sampled_from(["fp8", "awq", "Q4_K_M"]),
        "kv_dtype": st.just("fp8"),
        "engine": st.sampled_from(["vllm@0.10", "vllm@0.19"]),
    },
)
TRAINING = st.fixed_dictionaries(
    {"gpu": GPUS, "ctx": CONTEXTS},
    optional=LAYOUTS
    | {"lora": st.just(8), "checkpointing": st.booleans(), "zero": st.integers(0, 3)},
)

few = settings(max_examples=40)


def answer(command, model, **options):
    """A refusal of the drawn options says nothing about the promise."""
    try:
        return command(model, **options)
    except llmsize.LlmsizeError:
        reject()


def as_flags(options):
    flags = {f"--{name.replace('_', '-')}": value for name, value in options.items() if value}
    return [word for flag, value in flags.items() for word in (flag, value) if word is not True]


@few
@given(PRESETS, SERVING)
def test_the_most_sequences_fit_and_one_more_does_not(model, options):
    result = answer(llmsize.fit, model, **options)
    assume(result.max_concurrency is not None)
    most = math.floor(result.max_concurrency) * result.replicas
    assert not most or llmsize.fit(model, **options | {"batch": most}).fits
    assert not llmsize.fit(model, **options | {"batch": most + 1}).fits


@few
@given(PRESETS, SERVING)
def test_concurrency_does_not_depend_on_the_batch(model, options):
    result = answer(llmsize.fit, model, **options)
    assert result.max_concurrency == llmsize.fit(model, **options | {"batch": 1}).max_concurrency


@few
@given(PRESETS, SERVING)
def test_the_longest_context_fits_and_one_more_token_does_not(model, options):
    longest = answer(llmsize.fit, model, **options).max_ctx
    assume(longest)
    assert llmsize.fit(model, **options | {"ctx": longest}).fits
    if longest < (llmsize.load(model).context or 0):
        assert not llmsize.fit(model, **options | {"ctx": longest + 1}).fits


@few
@given(PRESETS, SERVING)
def test_what_fits_still_fits_with_the_limits_in_its_launch_line(model, options):
    result = answer(llmsize.fit, model, **options)
    assume(result.fits and result.command.startswith("vllm"))
    words = shlex.split(result.command)
    limits = {
        name: words[words.index(flag) + 1]
        for name in ("max_num_seqs", "max_num_batched_tokens")
        if (flag := f"--{name.replace('_', '-')}") in words
    }
    assert llmsize.fit(model, **options, **limits).fits


@few
@given(st.sampled_from(["fit", "train"]), PRESETS, st.data())
def test_a_remedy_added_to_the_call_gives_its_verdict(run, command, model, data):
    options = data.draw(SERVING if command == "fit" else TRAINING)
    for remedy in answer(getattr(llmsize, command), model, **options).remedies:
        outcome = run(command, model, *as_flags(options), *remedy.flags.split(), "--json")
        assert (outcome.status, outcome.json["verdict"]) == (0, remedy.verdict)


@few
@given(PRESETS, TRAINING)
def test_the_largest_micro_batch_fits_and_one_more_does_not(model, options):
    most = answer(llmsize.train, model, **options).max_batch
    assert not most or llmsize.train(model, **options, batch=most).fits
    assert not llmsize.train(model, **options, batch=most + 1).fits


@settings(max_examples=10)
@given(PRESETS, CONTEXTS, st.sampled_from([1, 1000]))
def test_each_set_up_that_is_listed_fits(run, model, ctx, batch):
    for setup in answer(llmsize.fit, model, ctx=ctx, batch=batch).setups:
        outcome = run("fit", model, "--ctx", ctx, "--batch", batch, *setup.flags.split(), "--json")
        assert (outcome.status, outcome.json["verdict"]) == (0, setup.verdict)


@few
@given(PRESETS, SERVING, TRAINING, st.sampled_from(["nf4", "fp8", "Q4_K_M"]))
def test_every_estimate_is_within_its_range(model, serving, training, quant):
    results = (
        answer(llmsize.weights, model, quant=quant),
        answer(llmsize.fit, model, **serving),
        answer(llmsize.train, model, **training),
    )
    for result in results:
        for name, (low, high) in result.ranges.items():
            assert low <= getattr(result, name) <= high, name


@few
@given(PRESETS, SERVING)
def test_more_work_needs_no_less_memory(model, options):
    before = answer(llmsize.fit, model, **options)
    for name in ("batch", "ctx"):
        assert llmsize.fit(model, **options | {name: 2 * options[name]}).fits <= before.fits


@few
@given(PRESETS, SERVING)
def test_fit_and_speed_agree(model, options):
    assert (
        answer(llmsize.fit, model, **options).fits == answer(llmsize.speed, model, **options).fits
    )


@few
@given(PRESETS, st.sampled_from(["hidden_size", "vocab_size", "layers"]))
def test_set_equals_editing_the_spec_and_the_result_round_trips(preset, name):
    document = shorten(llmsize.load(preset))
    changed = answer(llmsize.load, preset, overrides={name: 2 * document[name]})
    edited = document | {name: 2 * document[name]}
    assert llmsize.count(changed).components == llmsize.count(edited).components
    assert llmsize.load(parse_document(llmsize.spec(changed).encode()).data) == changed
