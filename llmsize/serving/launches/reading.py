"""A launch as a request of `fit`, and the model that it names."""

import os
from collections.abc import Callable, Collection, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from llmsize.errors import LlmsizeError, listed, shortened
from llmsize.request import flag_of, options_of
from llmsize.serving.engines.table import EngineChoice, parse_engine
from llmsize.serving.launches.dialects import DIALECTS
from llmsize.serving.launches.flags import FlagTable, flag_table
from llmsize.serving.launches.launch import Argument, Launch
from llmsize.serving.launches.reader import LaunchReader
from llmsize.serving.request import FitRequest
from llmsize.sources.documents import STDIN, DocumentFile
from llmsize.sources.hub_ids import parse_hub_id
from llmsize.specs.model import Model
from llmsize.units import parse_size

# An option of the user's also decides these, beside the one that it stands for.
_ALSO_DECIDES = {
    "dtype": ("quant", "activation_dtype"),
    "quant": ("dtype",),
    "offload": ("n_gpu_layers", "n_cpu_moe", "cpu_moe", "tensor_split"),
    "n_gpu_layers": ("offload",),
    "n_cpu_moe": ("offload", "cpu_moe"),
    "cpu_moe": ("offload",),
    "tensor_split": ("offload",),
    "no_prefix_caching": ("enable_prefix_caching",),
    "enable_prefix_caching": ("no_prefix_caching",),
    "speculative": ("speculative_tokens",),
}


class LaunchReading(NamedTuple):
    launch: Launch
    request: FitRequest
    """The launch's options, but for those that the user's flags decide."""
    assumed: frozenset[str]
    """Of those, the ones that are its engine's defaults, and that it does not give."""
    read: tuple[str, ...]
    unread: tuple[str, ...]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    obstacles: tuple[str, ...]
    least_ctx: int | None


def launched_model(launch: Launch, load: Callable[[str], Model]) -> Model:
    if not (named := _model_argument(launch)):
        raise launch.error("names no model; give MODEL too", kind="unsupported")
    if named.unknown:
        message = f"{shortened(named.unknown)} is only known when the file runs; give MODEL too"
        raise launch.error(message, named, "unsupported")
    source = _model_source(launch, named)
    try:
        return load(source)
    except LlmsizeError as error:
        if error.problem.kind != "unreadable":
            raise
        reason = error.problem.message.partition(";")[0]
        message = f"{shortened(source)}: {reason}; give MODEL too, such as a preset or config.json"
        raise launch.error(message, named, "unsupported") from None


def _model_argument(launch: Launch) -> Argument | None:
    flags = DIALECTS[launch.program].model_flags
    named = next((launch.arguments[flag] for flag in flags if flag in launch.arguments), None)
    return named if named and isinstance(named.value, str) and named.value != STDIN else None


def _model_source(launch: Launch, named: Argument) -> str:
    """What `load` takes for it. A relative path may also start at the launch's own folder."""
    source, revision = str(named.value), launch.arguments.get("revision")
    if os.path.exists(beside := Path(launch.label).parent / source):  # noqa: PTH110 (never raises)
        return source if os.path.exists(source) else str(beside)  # noqa: PTH110
    return f"{source}@{revision.value}" if revision and not revision.unknown else source


def _names_model(launch: Launch, model: Model) -> bool:
    """Whether this is the launch's own model, and not another that the user gave as MODEL."""
    if not (named := _model_argument(launch)):
        return False
    source, label = _model_source(launch, named), model.origin.label or ""
    if (hub_id := parse_hub_id(source)) and str(hub_id) in (label, model.source):
        return True
    # A model that was read from a folder has the label of a file in it.
    path = DocumentFile(label).path
    return DocumentFile(source).path in (path, path.parent)


def read_launch(launch: Launch, model: Model, flags: FitRequest) -> LaunchReading:
    """`flags` are the options that the user gave beside it."""
    dialect, table = DIALECTS[launch.program], flag_table(launch.program)
    reader = LaunchReader(launch, model, flags.machine, _decided_by(flags.given))
    is_own_model = _names_model(launch, model)
    for flag in (*dialect.model_flags, "revision"):
        reader.pass_over(flag)
        if is_own_model:
            reader.peek(flag)  # So that a default in it draws a warning.
    reader.set("engine", _engine_label(launch, reader))
    dialect.read(reader)
    _count_replicas(reader)
    if not launch.log:
        _judge_spellings(reader, table)
        _judge_retired_flags(reader, table, flags.engine)

    def refusal(option: str, message: str) -> LlmsizeError:
        return launch.error(message, reader.sources.get(option))

    unread = [
        *reader.unread(table.sizing),
        *(one for name, one in launch.environment.items() if name in table.sizing_environment),
        *(stray for stray in launch.strays if stray.unknown and not stray.name.startswith("-")),
    ]
    names = tuple(dict.fromkeys(shortened(argument.name) for argument in unread))
    return LaunchReading(
        launch,
        FitRequest.read(reader.options, refusal),
        frozenset(reader.assumed),
        reader.read,
        names,
        tuple(reader.notes),
        (*reader.warnings, *_warnings(reader, names)),
        tuple(reader.obstacles),
        reader.least_ctx,
    )


def _decided_by(given: Collection[str]) -> set[str]:
    options = options_of(FitRequest)
    decided = {*given, *(also for name in given for also in _ALSO_DECIDES.get(name, ()))}
    decided |= {options[name].stands_for or name for name in given}
    return decided | {name for name, option in options.items() if option.stands_for in decided}


def _engine_label(launch: Launch, reader: LaunchReader) -> str:
    """At the release of its log or image, or the nearest that is known."""
    name = DIALECTS[launch.program].engine
    engine_type, _ = parse_engine(name)
    if not (launch.release and (nearest := engine_type.nearest_release(launch.release))):
        return name
    if nearest != launch.release and "engine" not in reader.overridden:
        reader.warnings.append(
            f"{engine_type.name} {launch.release} is not known, so this is for {nearest}"
        )
    return f"{name}@{nearest}"


def _count_replicas(reader: LaunchReader) -> None:
    """Each of a manifest's replicas is a server."""
    if (replicas := reader.launch.replicas) == 1 or {"dp", "servers"} & {*reader.overridden}:
        return
    if DIALECTS[reader.launch.program].engine not in ("vllm", "sglang"):
        reader.notes.append(f"The file starts {replicas:,} such servers, and this is for one.")
        return
    for option in ("dp", "servers"):
        reader.set(option, parse_size(reader.options.get(option, 1)) * replicas)


def _judge_spellings(reader: LaunchReader, table: FlagTable) -> None:
    for flag, argument in reader.used.items():
        if right := table.respelt.get(flag, {}).get(str(argument.value)):
            reader.obstacles.append(
                f"{argument.name} does not take {argument.value}; write {right}"
            )


def _judge_retired_flags(
    reader: LaunchReader, table: FlagTable, chosen: EngineChoice | None
) -> None:
    """They stop the latest release. Where nothing names the release, they only cast doubt on it."""
    launch = reader.launch
    retired = [one.name for flag, one in launch.arguments.items() if flag in table.retired]
    own = parse_engine(reader.options.get("engine", DIALECTS[launch.program].engine))
    engine_type, release = chosen or own
    if not retired or engine_type is not own.engine_type:
        return
    latest = engine_type("", engine_type.options_type()).label
    lacks = f"{latest} has no {listed(retired)}"
    if not release:
        older = f"{latest.partition('@')[0]}@RELEASE"
        reader.warnings.append(f"{lacks}; for an older release, give --engine {older}")
    elif engine_type(release, engine_type.options_type()).label == latest:
        reader.obstacles.append(f"{lacks}; take that out of the line, or use an older release")


def _warnings(reader: LaunchReader, unread: tuple[str, ...]) -> Iterator[str]:
    launch = reader.launch
    if variables := [shortened(name) for name in reader.defaulted]:
        yield (
            f"{launch.label}: the environment and .env are not read, so this is taken at its "
            f"default: {listed(variables)}"
        )
    if launch.cut_off_line:
        yield (
            f"{launch.label}:{launch.cut_off_line}: these flags are no part of the command, so are "
            "not read; end the line before with a backslash, with no comment between"
        )
    if unread:
        yield f"{launch.label}: not modelled, and may change the memory: {listed(unread)}"
    unknown = [one.name for one in launch.strays if one.name not in unread]
    if unknown and not launch.log:
        names = listed([shortened(name) for name in unknown], 10)
        known = map(flag_of, sorted(flag_table(launch.program).sizing))
        nearest = get_close_matches(shortened(unknown[0]), list(known), n=1, cutoff=0.9)
        advice = f"; did you mean {nearest[0]}? A misspelt flag stops the server" if nearest else ""
        yield f"{launch.label}: not known as a flag, so not read: {names}{advice}"
