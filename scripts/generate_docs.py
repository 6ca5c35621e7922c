"""Rewrite the generated pages. From the repository's root: python -m scripts.generate_docs"""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

from llmsize.specs.schema import spec_schema
from scripts import api_stub, commands_page, fields_page, models_page, rules_page, screenshot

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
