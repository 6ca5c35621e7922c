"""What programs depend on. public_surface.json may grow, and nothing in it may change or go."""

import dataclasses
import json
import typing
from pathlib import Path

import pytest

import llmsize
from llmsize.checks.project import KEYS
from llmsize.checks.rules import RULES
from llmsize.hardware.devices import known_gpus
from llmsize.sources.presets import preset_files
from llmsize.specs.schema import spec_schema
from scripts.commands_page import commands

PINNED = json.loads(Path(__file__).with_name("public_surface.json").read_text())


def json_fields(annotation, prefix=""):
    if dataclasses.is_dataclass(annotation):
        for name, inner in typing.get_type_hints(annotation).items():
            yield prefix + name
            yield from json_fields(inner, f"{prefix}{name}.")
    for inner in typing.get_args(annotation):
        yield from json_fields(inner, prefix)


def surface():
    schema = spec_schema()
    nested = {name: part["properties"] for name, part in schema["$defs"].items()}
    listed = {
        "python": llmsize.__all__,
        "rules": [f"{rule.code}:{rule.name}" for rule in RULES.values()],
        "pyproject keys": KEYS,
        "spec keys": [*schema["properties"], *(f"{n}.{key}" for n in nested for key in nested[n])],
        "presets": preset_files(),
        "gpus": [name for gpu in known_gpus() for name in (gpu.id, *gpu.aliases)],
    }
    for name, command in commands().items():
        listed[f"{name} flags"] = [f for p in command.params for f in p.opts if f.startswith("-")]
        if fields := list(json_fields(typing.get_type_hints(getattr(llmsize, name))["return"])):
            listed[f"{name} json"] = fields
    listed["sweep json"] = json_fields(llmsize.SweepResult)
    return {key: sorted(names) for key, names in listed.items()}


@pytest.mark.parametrize("key", sorted(PINNED.keys() | surface().keys()))
def test_the_surface_is_as_pinned(key):
    assert surface().get(key) == PINNED.get(key)


def test_every_public_name_can_be_imported():
    assert all(callable(getattr(llmsize, name)) for name in llmsize.__all__)
