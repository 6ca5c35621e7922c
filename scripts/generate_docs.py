"""Rewrite the generated pages, and the output under each example.

From the repository's root: python -m scripts.generate_docs
"""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

from llmsize.specs.schema import spec_schema
from scripts import api_stub, commands_page, fields_page, models_page, rules_page, screenshot
from scripts.example_outputs import refreshed

DOCS = Path(__file__).parent.parent / "docs"

PAGES: Mapping[str, Callable[[], str]] = {
    "commands.md": commands_page.page,
    "models.md": models_page.page,
    "rules.md": rules_page.page,
    "spec-fields.md": fields_page.page,
    "spec.schema.json": lambda: json.dumps(spec_schema(), indent=2) + "\n",
    "output.svg": screenshot.svg,
    "../llmsize/__init__.pyi": api_stub.stub,
}

if __name__ == "__main__":
    for name, make in PAGES.items():
        (DOCS / name).write_text(make(), "utf-8")
    for page in (DOCS.parent / "README.md", *DOCS.glob("*.md")):
        page.write_text(refreshed(page.read_text("utf-8")), "utf-8")
