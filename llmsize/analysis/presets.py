"""The built-in models."""

from dataclasses import dataclass

from llmsize.analysis.count import count
from llmsize.errors import LlmsizeError, quoted
from llmsize.sources.load import load
from llmsize.sources.presets import bare, preset_files


@dataclass(frozen=True)
class Preset:
    name: str
    source: str | None
    total: int
    active: int
    layers: int
    context: int | None


def presets(word: str = "") -> tuple[Preset, ...]:
    """The presets whose name or Hub id holds `word`."""
    models = [load(path) for path in preset_files().values()]
    found = []
    for model in models:
        settings = model.settings
        if bare(word) in bare(model.name) or bare(word) in bare(settings.source or ""):
            counts = count(model)
            sizes = (counts.total, counts.active, settings.layers, settings.context)
            found.append(Preset(model.name, settings.source, *sizes))
    if not found:
        raise LlmsizeError(f"no preset matches {quoted(word)}; `llmsize presets` lists them all")
    return tuple(found)
