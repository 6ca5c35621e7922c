"""The JSON Schema of a spec file, for editors."""

from typing import Any

from pydantic.json_schema import models_json_schema

from llmsize.specs.model import FORMAT_VERSION, PART_TYPES, Settings


def spec_schema() -> dict[str, Any]:
    classes = (Settings, *PART_TYPES.values())
    definitions = models_json_schema([(spec, "validation") for spec in classes])[1]["$defs"]
    settings = definitions.pop(Settings.__name__)
    parts = {key: _reference(spec.__name__) for key, spec in PART_TYPES.items()}
    for spec in PART_TYPES.values():
        # A part's settings may be split between the top level and a block.
        definitions[spec.__name__].pop("required", None)
    scheme = {"anyOf": [definitions["Scheme"]["properties"]["format"], _reference("Scheme")]}
    entry = {"type": "object", "properties": parts, "additionalProperties": False}
    block = _list_of({"anyOf": [{"enum": list(parts)}, entry]})
    counted = {"type": "object", "additionalProperties": {"type": "integer", "minimum": 1}}
    runs = _list_of({"anyOf": [{"type": "string"}, counted]})
    properties = {
        "version": {"const": FORMAT_VERSION},
        **settings["properties"],
        "quantization": {"anyOf": [scheme, _list_of(scheme)]},
        **parts,
        "rope": {"anyOf": [_reference("Rope"), {"type": "null"}]},
        "blocks": {"type": "object", "additionalProperties": block},
        "first": runs | {"description": "The blocks of the first layers."},
        "pattern": runs | {"description": "The blocks that repeat until `layers` is reached."},
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "llmsize model spec",
        "type": "object",
        "properties": properties,
        "required": settings["required"],
        "additionalProperties": False,
        "$defs": definitions,
    }


def _reference(name: str) -> dict[str, str]:
    return {"$ref": f"#/$defs/{name}"}


def _list_of(item: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": item}
