"""A word means one thing."""

import ast
from collections import Counter
from pathlib import Path

import llmsize


def test_no_two_classes_share_a_name():
    files = Path(llmsize.__file__).parent.rglob("*.py")
    nodes = (node for file in files for node in ast.parse(file.read_bytes()).body)
    names = Counter(node.name.lstrip("_") for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, classes in names.items() if classes > 1] == []
