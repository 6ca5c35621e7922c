"""Holding a training recipe to a GPU."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from llmsize.checks.budgets import unmeasured
from llmsize.checks.policy import Policy
from llmsize.checks.request import CheckRequest
from llmsize.checks.review import Finding, Review, file_findings
from llmsize.errors import LlmsizeError, Problem
from llmsize.sources.documents import DocumentFile
from llmsize.sources.other_files import is_sized
from llmsize.sources.training_files import has_training_keys, is_for_other_job, training_file_of
from llmsize.specs.model import Model
from llmsize.specs.origin import Origin
from llmsize.training.recipes.reading import RecipeReading, base_model, read_recipe
from llmsize.training.recipes.sections import open_section
from llmsize.training.request import TrainRequest
from llmsize.training.result import TrainResult
from llmsize.training.train import train_recipe

_MACHINE = ("gpu", "gpu_memory", "ram")
# A recipe says its own batch, layout and formats. The other settings are for models.
_FOR_RECIPES = (*_MACHINE, "num_gpus", "ctx", "max_model_len", "strict", "select", "ignore")
_NAMES_ITS_MODEL = re.compile(rb"^(?:base_model|model_name_or_path|checkpointer) *:", re.MULTILINE)
_TOP_KEY = re.compile(rb"^(\w+) *:", re.MULTILINE)
# Jinja's, Helm's and ERB's marks, and the variables that envsubst fills in.
_TEMPLATE_MARK = re.compile(rb"\{\{|\{%|<%|\$\{?[A-Z_]")
_EDITED_KEY = re.compile(r"`([\w.]+):")
_MOST_REMEDIES = 2
_SFT_NOTE = "SFT is assumed, since it has no key of DPO or GRPO."

Placed = tuple[str, Problem]
"""A problem, with the label of the file that it is in."""


def recipe_policy(policy: Policy) -> Policy:
    request = policy.request
    return policy._replace(request=request.only(request.given.keys() & _FOR_RECIPES))


def review_recipe(file: DocumentFile, policy: Policy, *, was_found: bool) -> Review | None:
    """None where it turns out to be no recipe."""
    try:
        data = open_section(file).document.data
    except LlmsizeError as error:
        return _damaged(file, error, policy) if was_found else None
    kind = training_file_of(data)
    if not (kind and kind.is_recipe) or is_sized(data) or is_for_other_job(data):
        return None
    if was_found and not has_training_keys(data):
        return None
    try:
        model = base_model([file])
    except LlmsizeError as error:
        return _not_checked(file.label, error, policy, was_found)
    try:
        reading = _reading(model, file, policy.request)
        result = train_recipe(reading)
    except LlmsizeError as error:
        # An error that names no file is about the machine, such as one with no GPU.
        if error.problem.kind == "unsupported" or not error.source:
            return _not_checked(file.label, error, policy, was_found)
        return Review(_findings(file, [(error.source, error.problem)], policy))
    problems = (
        *_misfits(reading, result, policy.request),
        *reading.warning_problems(),
        *reading.unread_problems(),
    )
    warnings = tuple(
        f"{file.label}: {one}" for one in result.warnings if one not in reading.warnings
    )
    notes = (f"{file.label}: {_SFT_NOTE}",) if reading.assumes_sft else ()
    return Review(_findings(file, problems, policy), notes=notes, warnings=warnings)


def _damaged(file: DocumentFile, error: LlmsizeError, policy: Policy) -> Review | None:
    """For a file that was only found. A template is no file to be read as it stands."""
    if not _NAMES_ITS_MODEL.search(file.raw):
        return None
    keys = dict.fromkeys(key.decode() for key in _TOP_KEY.findall(file.raw))
    is_recipe = has_training_keys(keys) and not is_for_other_job(keys)
    if is_recipe and not _TEMPLATE_MARK.search(file.raw):
        return Review(_findings(file, [(file.label, error.problem)], policy))
    return _not_checked(file.label, error, policy, was_found=True)


def _reading(model: Model, file: DocumentFile, request: CheckRequest) -> RecipeReading:
    """The count of GPUs and the context are the call's only where the recipe gives none."""
    own = read_recipe(model, _one_card(request).changed(from_file=file))
    missing = {}
    at_hand = _gpus_at_hand(request)
    if at_hand and not own.has_gpu_count and at_hand >= (own.request.num_gpus or 1):
        missing["num_gpus"] = at_hand
    if not own.request.given_ctx:
        if not request.given_ctx:
            message = "it sets no limit on a sequence; set one, or give --ctx"
            raise LlmsizeError(Problem("unsupported", message), own.labels[0])
        missing["ctx"] = request.given_ctx
    return own.changed(missing) if missing else own


def _one_card(request: CheckRequest) -> TrainRequest:
    """Several cards after `--gpu` would overrule the recipe's own count."""
    flags = request.only(request.given.keys() & _MACHINE).narrowed(TrainRequest)
    if not (flags.gpu and flags.cards and (gpu := flags.chosen_gpu)):
        return flags
    return flags.model_copy(update={"gpu": flags.gpu.as_kind(gpu)})


def _gpus_at_hand(request: CheckRequest) -> int | None:
    return request.num_gpus or (request.gpu.cards if request.gpu else None)


def _misfits(
    reading: RecipeReading, result: TrainResult, request: CheckRequest
) -> Iterator[Placed]:
    label, where = reading.labels[0], f"{result.num_gpus:,} x {result.gpu}"
    if (at_hand := _gpus_at_hand(request)) and result.num_gpus > at_hand:
        message = f"needs {result.num_gpus:,} GPUs, and there are {at_hand:,}; lower its count"
        if key := reading.key_of("num_gpus"):
            yield key.label, key.problem(message, "must-fit")
        else:
            yield label, Problem("must-fit", message)
    yield from ((label, problem) for problem in reading.obstacle_problems())
    for obstacle in result.obstacles:
        if obstacle not in reading.obstacles:
            yield label, Problem("must-fit", f"would not run on {where}: {obstacle}")
    if result.fits is False and not result.obstacles:
        edits = [one.recipe_edits for one in result.remedies if one.recipe_edits]
        advice = "; or ".join(edits[:_MOST_REMEDIES]) or "use a smaller model or a larger GPU"
        workload = f"{result.batch:,} x {result.ctx:,} tokens of {result.model}"
        message = f"training {workload} on {where}: {result.shortfall}; {advice}"
        position = reading.position_of(_EDITED_KEY.findall(advice))
        yield label, Problem("must-fit", message, position=position)


def _not_checked(path: str, error: LlmsizeError, policy: Policy, was_found: bool) -> Review:
    """A recipe that was only found may name a model on another machine, so it fails no budget."""
    is_here = error.source in (path, "stdin")
    cause = error.problem.describe() if is_here else str(error)
    cause = re.sub("; give MODEL too.*", "; size it with `train MODEL --from FILE`", cause)
    position = error.problem.position if is_here else None
    problems = [Problem("unsupported", f"not checked: {cause}", position=position)]
    if not was_found:
        problems += (replace(one, position=position) for one in unmeasured(policy.request))
    return Review(list(file_findings(path, problems, Origin(), policy)), supported=False)


def _findings(file: DocumentFile, problems: Iterable[Placed], policy: Policy) -> list[Finding]:
    found: set[Finding] = set()
    for label, problem in problems:
        path = file.label if label == "stdin" else label
        found.update(file_findings(path, [problem], Origin(), policy))
    return sorted(found)
