"""Every engine, and choosing one from a request."""

from typing import Annotated, NamedTuple

from llmsize.errors import LlmsizeError, quoted
from llmsize.hardware.devices import Gpu
from llmsize.request import Option, flag_of
from llmsize.serving.engines.base import Engine
from llmsize.serving.engines.llama_cpp import LlamaCpp
from llmsize.serving.engines.vllm.engine import Vllm
from llmsize.serving.engines.vllm.options import VllmOptions
from llmsize.sources.presets import bare

ENGINES: tuple[type[Engine], ...] = (Vllm, LlamaCpp)


class EngineChoice(NamedTuple):
    engine_type: type[Engine]
    release: str = ""


def parse_engine(value: object) -> EngineChoice:
    """An engine's name, and perhaps `@` and a release."""
    name, _, release = str(value).strip().lower().partition("@")
    for engine_type in ENGINES:
        if bare(name) == bare(engine_type.name):
            engine_type(release, engine_type.options_type())  # It refuses an unknown release.
            return EngineChoice(engine_type, release)
    names = ", ".join(engine_type.name.lower() for engine_type in ENGINES)
    raise ValueError(f"{quoted(value)} is not one of {names}; a release follows @, as in vllm@0.19")


class EngineOptions(VllmOptions):
    """`--engine`, and the `options_type` of each engine in the table."""

    engine: Annotated[
        EngineChoice | None,
        Option(
            parse_engine,
            "NAME",
            "vllm (default), vllm@0.19, or llama.cpp (default for GGUF or a Mac).",
            panel="Engine",
        ),
    ] = None

    def chosen_engine(self, gpu: Gpu, is_gguf: bool) -> Engine:
        defaults = (EngineChoice(one) for one in ENGINES if one.is_default_for(gpu, is_gguf))
        engine_type, release = self.engine or next(defaults)
        options = self.narrowed(engine_type.options_type)
        for other in ENGINES:
            for name, value in self.narrowed(other.options_type).given.items():
                if value and name not in options.given:
                    raise LlmsizeError(
                        f"{flag_of(name)} is {other.name}'s; leave it out for {engine_type.name}"
                    )
        return engine_type(release, options)
