"""From the facts that the files gave, and the user's flags, to one request."""

from collections.abc import Iterator
from math import prod
from typing import Any, NamedTuple

from llmsize.errors import LlmsizeError, quoted
from llmsize.request import options_of
from llmsize.specs.feedforward import Moe
from llmsize.specs.model import Model
from llmsize.training.frameworks import framework_named
from llmsize.training.optimizers import parse_optimizer
from llmsize.training.recipes.files import RecipeFiles
from llmsize.training.recipes.method_hints import warn_of_other_method
from llmsize.training.recipes.reader import KeyReader, is_set, word
from llmsize.training.recipes.targets import TARGET_FACTS, lora_targets
from llmsize.training.request import TrainRequest

GPUS_IN_NODE = 8
# TRL's default, for as long as it had a limit on the prompt.
PROMPT_TOKENS = 512


class Resolved(NamedTuple):
    request: TrainRequest
    reader: KeyReader
    dropped: frozenset[str]
    """Options that the files gave, and that have no effect in this request."""


def resolve(model: Model, files: RecipeFiles, flags: TrainRequest) -> Resolved:
    reader = KeyReader(files, _pinned(flags), _about(model))
    reader.read(files.table, files.first)
    _refuse_mismatched(reader)
    warn_of_other_method(reader)
    _size_unknown_optimizer_as_adamw(reader)
    _add_targets(reader, model)
    _add_prompt(reader)
    _compare_eval_batch(reader)
    replicas = _add_gpus(reader, flags)
    _drop_weight_offload(reader.facts)
    dropped = frozenset(_without_effect(reader.facts, replicas))

    def refusal(name: str, message: str) -> LlmsizeError:
        key = reader.origins.get(name)
        return key.error(message) if key else LlmsizeError(message, files.first.label)

    names = options_of(TrainRequest).keys() - reader.pinned.keys() - dropped
    values = {name: _whole_as_int(value) for name, value in reader.facts.items() if name in names}
    own = flags.only(name for name in flags.given if name != "from_file")
    return Resolved(TrainRequest.read(values, refusal).overridden_by(own), reader, dropped)


def _about(model: Model) -> dict[str, Any]:
    """`family` is the decoder's type, and `model_type` the whole config's, if there is one."""
    extras = model.settings.extras
    return {
        "family": model.family,
        "model_type": (model.origin.config or {}).get("model_type") or model.family,
        "tied_embeddings": model.tie_embeddings,
        "has_experts": model.has_part(Moe),
        "has_vision": bool(extras and extras.vision),
    }


def _pinned(flags: TrainRequest) -> dict[str, Any]:
    """The facts that flags decide. None keeps a file from setting what a flag has replaced."""
    given = flags.given
    pinned: dict[str, Any] = {}
    for name, option in options_of(TrainRequest).items():
        if option.stands_for and given.keys() & {name, option.stands_for}:
            pinned |= dict.fromkeys((name, option.stands_for))
    if flags.lora:
        pinned["adapter"] = True
    if flags.cards:
        pinned["num_gpus"] = None
    if "weights" in flags.offload:
        pinned["zero"] = 3
    if "lora_targets" in given:
        pinned |= dict.fromkeys(TARGET_FACTS)
    if "fused_loss" in given:
        pinned["loss_chunk"] = None
    if flags.given_ctx:
        pinned["prompt"] = None
    if given.keys() & {"colocate_vllm", "vllm_server"}:
        pinned |= dict.fromkeys(("colocate_vllm", "vllm_server"))
    return pinned | given


def _refuse_mismatched(reader: KeyReader) -> None:
    files, facts = reader.files, reader.facts
    was_read = {section.label for _, section in reader.visited}
    for section in files.companions.values():
        if section.label not in was_read:
            message = f"{files.table.name} does not use a file of this kind; leave it out"
            raise LlmsizeError(message, section.label)
    fsdp = reader.origins.get("fsdp")
    deepspeed = facts.get("deepspeed_file") or facts.get("launches") == "deepspeed"
    if facts.get("fsdp") and deepspeed and "framework" not in reader.pinned:
        message = "FSDP and DeepSpeed are both on, and cannot run together; leave one out"
        raise fsdp.error(message) if fsdp else LlmsizeError(message, files.first.label)


def _size_unknown_optimizer_as_adamw(reader: KeyReader) -> None:
    reader.facts["optimizer_name"] = reader.facts.get("optimizer")
    if not (key := reader.origins.get("optimizer")):
        return
    if not isinstance(name := reader.facts["optimizer"], str):
        raise key.error(f"expected an optimizer's name, not {quoted(name)}")
    try:
        parse_optimizer(name)
    except ValueError:
        reader.give({"optimizer": "adamw", "unread": f"{quoted(name)} is sized as AdamW"}, key)


def _add_targets(reader: KeyReader, model: Model) -> None:
    if reader.facts.get("adapter") and "lora_targets" not in reader.pinned:
        _derive(reader, "lora_targets", lora_targets(reader, model), *TARGET_FACTS)


def _add_prompt(reader: KeyReader) -> None:
    """GRPO's sequences are a prompt and a completion."""
    if reader.facts.get("method") != "grpo" or "ctx" in reader.pinned:
        return
    if not (prompt := reader.count("prompt", 0)):
        message = f"sets no limit on GRPO's prompts, so {PROMPT_TOKENS} tokens are assumed"
        reader.give(
            {"warning": f"{message}; give --ctx for prompt and completion"},
            reader.files.first.whole,
        )
    tokens = (prompt or PROMPT_TOKENS) + reader.count("output", prompt or PROMPT_TOKENS)
    _derive(reader, "ctx", tokens, "output", "prompt")


def _compare_eval_batch(reader: KeyReader) -> None:
    if (eval_batch := reader.count("eval_batch")) > reader.count("batch"):
        how = f"evaluation, at {eval_batch:,} sequences, is not sized"
        reader.give({"unread": how}, reader.origins["eval_batch"])


def _add_gpus(reader: KeyReader, flags: TrainRequest) -> int:
    """Sets how many there are, and how many share a copy. Returns those with the same weights."""
    facts = reader.facts
    tp, pp, cp, ep, shards, copies = (
        reader.count(name) for name in ("tp", "pp", "cp", "ep", "shards", "replicas")
    )
    # axolotl's expert parallelism is an axis of its own, and Megatron's needs as many GPUs.
    least_gpus = prod((tp, pp, cp, shards, copies, 1 if "ep" in reader.pinned else ep))
    if "num_gpus" not in facts and least_gpus > tp * pp * cp:
        _derive(reader, "num_gpus", least_gpus, "shards", "replicas", "ep")
    given_gpus = flags.cards or reader.count("num_gpus", 0) or tp * pp * cp * (flags.dp or 0)
    replicas = max(1, (given_gpus or tp * pp * cp) // (tp * pp))

    if copies > 1:
        shard_gpus = replicas // copies if replicas % copies == 0 else replicas
    elif facts.get("shards_in_node"):
        nodes = 0 if "num_gpus" in reader.pinned else reader.count("nodes", 0)
        shard_gpus = replicas // nodes if nodes else GPUS_IN_NODE
    else:
        shard_gpus = shards * cp * ep if shards > 1 else replicas
    if 0 < shard_gpus < replicas and replicas % shard_gpus == 0:
        _derive(reader, "dp_shard", shard_gpus, "replicas", "shards_in_node", "shards")

    facts["gpus_known"] = bool(given_gpus)
    if not given_gpus and least_gpus == 1:
        _say_one_gpu_is_assumed(reader)
    return replicas


def _say_one_gpu_is_assumed(reader: KeyReader) -> None:
    # Offloading is a reason to run FSDP or DeepSpeed on one GPU.
    offloads = {"optimizer", "weights"}.intersection(reader.facts.get("offload") or ())
    if is_set(reader.facts.get("zero")) and not offloads and (key := reader.origins.get("zero")):
        message = "shards over GPUs, and no file says how many, so one is assumed; give --num-gpus"
        reader.give({"warning": message}, key)
    else:
        reader.notes.append("No file says how many GPUs there are, so one is assumed.")


def _sharding(facts: dict[str, Any]) -> tuple[str, bool]:
    """The ZeRO stage as the tables spell it, and whether it is DeepSpeed's."""
    framework = framework_named(facts.get("framework") or "transformers")
    stage = framework.zero if facts.get("zero") is None else facts["zero"]
    return word(stage), framework.sharding == "deepspeed"


def _drop_weight_offload(facts: dict[str, Any]) -> None:
    """Only ZeRO 3 offloads weights. FSDP's one switch moved the optimizer too, so that goes."""
    stage, is_deepspeed = _sharding(facts)
    if stage != "3" and isinstance(offload := facts.get("offload"), list) and "weights" in offload:
        gone = ("weights",) if is_deepspeed else ("weights", "optimizer")
        facts["offload"] = [one for one in offload if one not in gone]


def _without_effect(facts: dict[str, Any], replicas: int) -> Iterator[str]:
    """A flag may turn off what these depend on, and so may the file itself."""
    stage, is_deepspeed = _sharding(facts)
    is_sharded = replicas > 1 or is_deepspeed or "weights" in (facts.get("offload") or ())
    is_fsdp = stage == "3" and is_sharded and not is_deepspeed
    needs = {
        ("zero",): is_sharded,
        ("lora_targets", "modules_to_save", "lora_dropout", "adapter_dtype"): facts.get("lora"),
        ("no_double_quant",): facts.get("quant") == "nf4",
        ("quantize_experts",): facts.get("quant") in ("nf4", "int8"),
        ("output", "colocate_vllm", "vllm_server"): facts.get("method") == "grpo",
        ("reference_model",): facts.get("method") in ("dpo", "grpo"),
        ("no_reshard_after_forward", "no_sync", "dp_shard"): is_fsdp,
        ("reduce_bucket_size", "overlap_comm"): is_deepspeed,
        ("stage3_max_live_parameters", "sub_group_size"): is_deepspeed,
    }
    for names, applies in needs.items():
        if not applies:
            yield from names


def _derive(reader: KeyReader, name: str, value: object, *sources: str) -> None:
    """Set a fact, and blame it on the key behind the first of `sources` that has one."""
    keys = (reader.origins[source] for source in sources if source in reader.origins)
    reader.give({name: value}, next(keys, reader.files.first.whole))


def _whole_as_int(value: object) -> object:
    """JSON writes a large count as 5e8, which is a float."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
