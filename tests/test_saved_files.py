"""Files that a release saved or read must open, whole, in every later one.

Each folder of `saved/` is named for a release. That release wrote its specs with `llmsize spec`,
and its answers.json. Nothing in such a folder may be edited.
"""

import json
from pathlib import Path

import pytest
import yaml

import llmsize
from llmsize.hardware.devices import parse_gpu

RELEASES = sorted(Path(__file__).with_name("saved").iterdir())
SPECS = [path for release in RELEASES for path in sorted((release / "specs").iterdir())]


def answers_of(release):
    return json.loads((release / "answers.json").read_text())


def holds(saved, now):
    """Every setting of the first is in the second."""
    if isinstance(saved, dict):
        return isinstance(now, dict) and all(holds(one, now.get(key)) for key, one in saved.items())
    if isinstance(saved, list):
        return isinstance(now, list) and len(saved) == len(now) and all(map(holds, saved, now))
    return saved == now


@pytest.mark.parametrize("path", SPECS, ids=lambda path: f"{path.parts[-3]}-{path.stem}")
def test_a_spec_gives_the_same_figures_and_loses_no_field(path):
    model = llmsize.load(path)
    counts = llmsize.count(model)
    assert answers_of(path.parent.parent)["specs"][path.stem] == {
        "total": counts.total,
        "active": counts.active,
        "cache_bytes": llmsize.kvcache(model, ctx=1000).total_bytes,
        "weights_bytes": llmsize.weights(model).total_bytes,
        "longest_wavelength": round(llmsize.rope(model).longest_wavelength or 0),
    }
    assert not counts.warnings
    assert holds(yaml.safe_load(path.read_text()), yaml.safe_load(llmsize.spec(model)))


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_gpu_file_keeps_every_field(release):
    gpu, saved = (
        parse_gpu(release / "card.yaml"),
        yaml.safe_load((release / "card.yaml").read_text()),
    )
    sizes = {"memory": 48 * 2**30, "usable": 44.5 * 2**30}
    assert holds(saved | sizes, gpu.model_dump(mode="json"))
    assert llmsize.fit(gpu=release / "card.yaml").usable_bytes == sizes["usable"]


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_budgets_find_the_same(release):
    result = llmsize.check(release / "specs")
    found = {f"{Path(finding.path).name} {finding.code}" for finding in result.findings}
    assert sorted(found) == answers_of(release)["findings"]
