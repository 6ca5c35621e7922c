"""Every record in families/, by each name that a file may call it. A new one is found by itself."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from pkgutil import iter_modules

from llmsize.errors import quoted, suggestion
from llmsize.sources.hf import families
from llmsize.sources.hf.config import Aliases, merged_aliases
from llmsize.sources.hf.family import Family, Wrapper
from llmsize.sources.hf.gguf_keys import Gguf


def _records() -> Iterator[tuple[str, Family | Wrapper]]:
    for found in iter_modules(families.__path__, f"{families.__name__}."):
        for value in vars(import_module(found.name)).values():
            if isinstance(value, Family | Wrapper):
                yield from ((model_type, value) for model_type in value.types)


def _by_gguf_architecture(families: Mapping[str, Family]) -> Mapping[str, list[tuple[str, Gguf]]]:
    """The model types of each. That which asks nothing more of a file comes last."""
    found: dict[str, list[tuple[str, Gguf]]] = {}
    for name, family in families.items():
        if family.gguf and name == family.types[0]:
            for architecture in family.gguf.architectures:
                sharing = found.setdefault(architecture, [])
                sharing.insert(0 if family.gguf.when else len(sharing), (name, family.gguf))
    return found


RECORDS: Mapping[str, Family | Wrapper] = dict(sorted(_records(), key=lambda entry: entry[0]))
FAMILIES = {name: record for name, record in RECORDS.items() if isinstance(record, Family)}
WRAPPERS = {name: record for name, record in RECORDS.items() if isinstance(record, Wrapper)}
GGUF_FORMS = _by_gguf_architecture(FAMILIES)
# Where several types would serve, these come first: the rest are modelled on them.
ARCHETYPES = (
    *("llama", "mistral", "mixtral", "qwen2", "qwen3", "qwen3_moe", "qwen2_moe", "deepseek_v3"),
    *("gpt2", "mamba2", "mamba"),
)
EVERY_ALIAS: Aliases = merged_aliases(*(family.aliases for family in FAMILIES.values()))


def parse_model_type(value: object) -> str:
    if (name := str(value).strip().lower()) not in RECORDS:
        advice = suggestion(name, RECORDS, "docs/models.md lists them")
        raise ValueError(f"{quoted(value)} is not a known model type; {advice}")
    return name
