"""The engine against the reference model, on generated specs at their own size."""

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import llmsize
from tests.validation.specs import PARTS, models

pytest.importorskip("torch")

from llmsize.specs.problems import shape_problems
from llmsize.validation.against_reference import count_checks
from llmsize.validation.checks import Site
from llmsize.validation.reduce import reduced
from llmsize.validation.reference.decoder import build
from llmsize.validation.running import run_checks


@pytest.mark.parametrize("first", PARTS)
@settings(max_examples=10)
@given(data=st.data(), ctx=st.integers(4, 11))
def test_the_engine_equals_the_reference_model(first, data, ctx):
    model = data.draw(models(first))
    checks = [*count_checks(model, build(model)), *run_checks(model, ctx, Site("cpu", "full"))]

    assert [check for check in checks if check.status != "ok"] == []
    assert {"params.total", "cache.decode_bytes", "flops.causal"} <= {one.name for one in checks}
    assert llmsize.load(yaml.safe_load(llmsize.spec(model))) == model
    assert list(shape_problems(reduced(model))) == []
