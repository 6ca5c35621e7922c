"""Latency while each user sends the next request as soon as the last one ends."""

from functools import cached_property

from llmsize.result import Estimate
from llmsize.serving.engines.constants import Queue, fitted_queue
from llmsize.serving.step_time import Efficiencies, StepTime, StepTimer
from llmsize.units import ceil_div


class Traffic:
    """Requests of one shape. `efficiencies` replace the engine's own."""

    def __init__(
        self, timer: StepTimer, prompt: int, output: int, efficiencies: Efficiencies | None = None
    ) -> None:
        self.timer, self.prompt, self.output = timer, prompt, output
        self.efficiencies = efficiencies

    def at_batch(self, batch: int) -> "Traffic":
        """A large batch may make the engine take longer steps."""
        timer = self.timer.at_batch(batch)
        if timer is self.timer:
            return self
        return Traffic(timer, self.prompt, self.output, self.efficiencies)

    @property
    def middle_position(self) -> int:
        return self.prompt + ceil_div(self.output, 2)

    @property
    def knows_peak_flops(self) -> bool:
        return all(gpu.peak_flops() for gpu in self.timer.deployment.gpus)

    @cached_property
    def idle_ttft_seconds(self) -> float:
        return self.timer.prefill(self.prompt, self.efficiencies, is_alone=True).total

    def time_per_token(self, batch: int) -> StepTime:
        """While one request runs, each of the others is replaced once, and is prefilled."""
        layout, sequences = self.timer.deployment.layout, self._sequences(batch)
        decode = self.timer.decode(sequences, self.middle_position, self.efficiencies)
        if not self.knows_peak_flops:
            return decode
        return decode.plus(self._shared_prefill, (sequences - 1) / self.output / layout.pp)

    def loaded_ttft_seconds(self, batch: int, queue: Queue | None = None) -> float:
        """A prompt waits for the step in progress, and for the prompts that came with it.

        Users who began together stay in step, so that grows with their number. With very short
        answers, all the others are in the queue.
        """
        queue, sequences = queue or fitted_queue(), self._sequences(batch)
        idle, step = self.idle_ttft_seconds, self.time_per_token(batch).total
        behind_others = queue.prefills * idle + queue.steps * step + queue.fixed_ms / 1e3
        in_queue = (sequences - 1) * (queue.prefills_per_user + 1 / self.output) * idle
        return idle + (1 - 1 / sequences) * behind_others + in_queue

    def ttft_ms(self) -> Estimate:
        return self.timer.with_error(self.idle_ttft_seconds, of_prefill=True) * 1e3

    def loaded_ttft_ms(self, batch: int) -> Estimate:
        """Its range is never narrower than that of the idle figure that it rests on."""
        seconds = self.loaded_ttft_seconds(batch)
        as_idle = self.timer.with_error(seconds, of_prefill=True)
        if self._sequences(batch) == 1:
            return as_idle * 1e3
        low, high = (seconds * ratio for ratio in fitted_queue().error)
        return Estimate(seconds, min(low, as_idle.low), max(high, as_idle.high)) * 1e3

    def tpot_ms(self, batch: int) -> Estimate:
        return self.timer.with_error(self.time_per_token(batch).total) * 1e3

    @cached_property
    def _shared_prefill(self) -> StepTime:
        """With chunked prefill, a prompt shares decode steps, so it reads no weights of its own."""
        prefill = self.timer.prefill(self.prompt, self.efficiencies)
        return StepTime(compute=prefill.compute, communication=prefill.communication)

    def _sequences(self, batch: int) -> int:
        return ceil_div(batch, self.timer.deployment.layout.dp)


def cost_per_million_tokens(cost_per_hour: float, tokens_per_s: Estimate) -> Estimate:
    return tokens_per_s.map(lambda rate: cost_per_hour / 3600 / rate * 1e6)
