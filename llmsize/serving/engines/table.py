"""Every engine, and choosing one from a request."""

from typing import Annotated, NamedTuple

from llmsize.errors import LlmsizeError, quoted
from llmsize.hardware.machine import Machine
from llmsize.request import Option
from llmsize.serving.engines.base import Engine
from llmsize.serving.engines.llama_cpp.engine import LlamaCpp
from llmsize.serving.engines.llama_cpp.options import LlamaCppOptions
from llmsize.serving.engines.mlx.checkpoints import is_mlx_checkpoint
from llmsize.serving.engines.mlx.engine import Mlx
from llmsize.serving.engines.mlx.options import MlxOptions
from llmsize.serving.engines.sglang.engine import Sglang
from llmsize.serving.engines.sglang.options import SglangOptions
from llmsize.serving.engines.vllm.engine import Vllm
from llmsize.serving.engines.vllm.options import VllmOptions
from llmsize.sources.presets import bare
from llmsize.specs.model import Model
from llmsize.storage.gguf_rules import MIXES

ENGINES: tuple[type[Engine], ...] = (Vllm, Sglang, LlamaCpp, Mlx)
_RUNS_ON = {"ollama": "llama.cpp"}


class EngineChoice(NamedTuple):
    engine_type: type[Engine]
    release: str = ""


def parse_engine(value: object) -> EngineChoice:
    """An engine's name, and perhaps `@` and a release."""
    name, _, release = str(value).strip().lower().partition("@")
    name = _RUNS_ON.get(name, name)
    for engine_type in ENGINES:
        if bare(name) == bare(engine_type.name):
            engine_type(release, engine_type.options_type())  # It refuses an unknown release.
            return EngineChoice(engine_type, release)
    names = ", ".join(engine_type.name.lower() for engine_type in ENGINES)
    raise ValueError(f"{quoted(value)} is not one of {names}; a release follows @, as in vllm@0.19")


class EngineOptions(MlxOptions, LlamaCppOptions, SglangOptions, VllmOptions):
    """`--engine`, and the `options_type` of each engine in the table."""

    engine: Annotated[
        EngineChoice | None,
        Option(
            parse_engine,
            "NAME",
            "vllm, sglang, llama.cpp (also for Ollama) or mlx, perhaps with a release, as in "
            "vllm@0.19. Default: what suits the weights and the machine.",
        ),
    ] = None

    def chosen_engine(self, model: Model, quant: str | None, machine: Machine) -> Engine:
        engine_type, release = self.engine or EngineChoice(self._usual(model, quant, machine))
        options = self.narrowed(engine_type.options_type)
        for other in ENGINES:
            if flags := self._flags_of(other, but_for=engine_type):
                raise LlmsizeError(
                    f"{flags[0]} is {other.name}'s; leave it out for {engine_type.name}"
                )
        return engine_type(release, options)

    def needs_a_mac(self, model: Model, quant: str | None) -> bool:
        if self.engine:
            return self.engine.engine_type is Mlx
        return _has_mlx_weights(model, quant) or bool(self._flags_of(Mlx))

    def _flags_of(
        self, engine_type: type[Engine], but_for: type[Engine] | None = None
    ) -> list[str]:
        """The flags that were given for that engine, but for those that another takes too."""
        shared = but_for.options_type.model_fields if but_for else {}
        names = engine_type.options_type.model_fields
        return self.flags_among(name for name in names if name not in shared)

    def _usual(self, model: Model, quant: str | None, machine: Machine) -> type[Engine]:
        """What people run those weights with, on such a machine."""
        if self._flags_of(Mlx) or (machine.is_mac and _has_mlx_weights(model, quant)):
            return Mlx
        if self._flags_of(Sglang, but_for=Vllm):
            return Sglang
        # BF16 is a GGUF type, and also what people call a model that is not quantized.
        is_gguf = quant in MIXES if quant not in (None, "BF16") else bool(model.origin.file_bytes)
        if is_gguf or machine.is_mac or self._flags_of(LlamaCpp) or not machine.gpus:
            return LlamaCpp
        return LlamaCpp if machine.has_unlike_gpus and not quant else Vllm


def _has_mlx_weights(model: Model, quant: str | None) -> bool:
    return quant == "mlx" if quant else is_mlx_checkpoint(model)
