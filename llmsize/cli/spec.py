import json
from typing import Annotated

from llmsize.cli.flags import flag
from llmsize.cli.models import ModelSource
from llmsize.cli.output import complain, output_flag, write
from llmsize.request import one_of, parse_flag
from llmsize.specs.model import Model
from llmsize.specs.schema import spec_schema
from llmsize.specs.shorten import shorten
from llmsize.specs.spec import spec


def command(
    source: ModelSource,
    schema: Annotated[bool, flag("--schema", help="Print the JSON Schema of spec files.")] = False,
    syntax: Annotated[
        str, output_flag("--format", "yaml (default), json, or hf for a config.json.", "NAME")
    ] = "yaml",
    as_json: Annotated[bool, output_flag("--json", "Short for --format json.")] = False,
) -> None:
    """Print a model as an editable YAML spec, or as a Hugging Face config.

    Example: llmsize spec qwen3-8b > mine.yaml

    Example: llmsize spec qwen3-8b --set layers=24 --format hf > config.json
    """
    syntax = parse_flag("format", one_of(("yaml", "json", "hf")), syntax)
    as_json |= syntax == "json"
    if schema:
        write(json.dumps(spec_schema(), indent=2))
        return
    model = source.choice.load().as_shipped()
    for note in model.origin.notes:
        complain("note", note)
    for warning in model.origin.warnings:
        complain("warning", warning)
    if syntax == "hf":
        _write_hf_config(model)
        return
    if model.origin.file_bytes:
        complain("warning", "a spec does not keep a GGUF file's mix; give it with --quant")
    write(json.dumps(shorten(model), indent=2) if as_json else spec(model).rstrip())


def _write_hf_config(model: Model) -> None:
    from llmsize.sources.hf.hf_config import hf_config, left_out

    config = hf_config(model)
    if lost := ", ".join(left_out(model)):
        complain("warning", f"the config is of the plain language model, without its {lost}")
    if (model.origin.config or {}).get("model_type", model.family) != config["model_type"]:
        complain("note", f"It is written as {config['model_type']}, which has the same shape.")
    if "rope_parameters" in config:
        complain("note", "It needs transformers 5. Version 4 would silently use a default RoPE.")
    if not model.context:
        complain("note", f"The model has no context, so {config['model_type']}'s default applies.")
    write(json.dumps(config, indent=2))
