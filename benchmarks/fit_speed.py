"""Fit the speed constants of presets/engines.yaml to measurements, and print them.

    python benchmarks/fit_speed.py MEASUREMENTS.jsonl... [--root DIR]

A measurement is a line {"args": ["speed", MODEL, "--gpu", ...], "expect": {FIELD: VALUE}}, where
FIELD is tpot_ms or decode_tokens_per_s, and MODEL is relative to DIR. Lines with no "args" are
skipped. The fit minimizes a robust loss on the log of the time. Errors are those on each GPU, and
each model, when it is left out of the fit. The constants for RAM rest on those for GPUs, so run it
twice when both change. Needs scipy.
"""

import argparse
import json
import os
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

import llmsize
from llmsize.hardware.devices import Device
from llmsize.serving.engines.constants import Efficiency, engine_data, fitted_efficiency
from llmsize.serving.request import SpeedRequest
from llmsize.serving.speed import Traffic, traffic_for

# Each constant's start and bounds.
CONSTANTS = {
    "bandwidth": (0.7, 0.2, 1),
    "cache_bandwidth": (0.7, 0.05, 1),
    "expert_compute": (0.2, 0.02, 1),
    "min_tokens": (10, 0.5, 128),
    "layer_us": (50, 1, 500),
    "all_reduce_us": (5, 0.1, 50),
}
# Single-stream decoding on one GPU says nothing about the others, which keep their values.
SINGLE_STREAM = ("bandwidth", "cache_bandwidth", "min_tokens", "layer_us")
# A class with few measurements, which are all at short contexts, has only these fitted.
FEWEST_FOR_ALL_CONSTANTS = 15
SHORT_CONTEXT = ("bandwidth", "layer_us")
FEWEST_MACHINES = 6


class Measurement(NamedTuple):
    traffic: Traffic
    seconds: float

    @property
    def device(self) -> Device:
        """The one whose constants it is a measurement of: the host, if that does any work."""
        return self.traffic.timer.devices[-1]

    @property
    def efficiency(self) -> Efficiency:
        return self.traffic.timer.deployment.engine.efficiency(self.device)

    @property
    def machine(self) -> tuple[object, ...]:
        return tuple((one.id, one.bandwidth_gb_s) for one in self.traffic.timer.devices)

    def predicted(self, efficiency: Efficiency) -> float:
        timer = self.traffic.timer

        def efficiencies(device: Device) -> Efficiency:
            return (
                efficiency if device is self.device else timer.deployment.engine.efficiency(device)
            )

        return self.traffic.time_per_token(timer.workload.batch, efficiencies).total


def read(path: Path) -> list[Measurement]:
    measurements = []
    for case in map(json.loads, path.read_text().splitlines()):
        if "args" in case:
            _, source, *words = case["args"]
            options = {
                flag[2:].replace("-", "_"): value.startswith("--") or value
                for flag, value in pairwise([*words, "--"])
                if flag.startswith("--")
            }
            traffic = traffic_for(llmsize.load(source), SpeedRequest.read(options))
            batch, expect = traffic.timer.workload.batch, case["expect"]
            tpot_ms = expect.get("tpot_ms") or 1e3 * batch / expect["decode_tokens_per_s"]
            measurements.append(Measurement(traffic, tpot_ms / 1e3))
    return measurements


def fitted(measurements: list[Measurement], names: list[str]) -> Efficiency:
    current = measurements[0].efficiency

    def efficiency(values: np.ndarray) -> Efficiency:
        return current.replace(**dict(zip(names, values, strict=True)))

    def residuals(values: np.ndarray) -> list[float]:
        trial = efficiency(values)
        return [np.log(one.predicted(trial) / one.seconds) for one in measurements]

    start, low, high = zip(*(CONSTANTS[name] for name in names), strict=True)
    best = least_squares(
        residuals, start, bounds=(low, high), x_scale=start, loss="soft_l1", f_scale=0.1
    )
    return efficiency(best.x)


def held_out(
    measurements: list[Measurement], names: list[str], key: Callable[[Measurement], str]
) -> np.ndarray:
    """Measured over predicted time, where the fit never saw that value of `key`."""
    ratios, values = [], sorted(set(map(key, measurements)))
    for value in values if len(values) > 1 else ():
        efficiency = fitted([one for one in measurements if key(one) != value], names)
        ratios += [
            one.seconds / one.predicted(efficiency) for one in measurements if key(one) == value
        ]
    return np.array(ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=lambda name: Path(name).resolve())
    parser.add_argument("--root", type=Path, default=Path())
    arguments = parser.parse_args()
    os.chdir(arguments.root)
    class_of = {fitted_efficiency(name): name for name in engine_data()["speed"]}
    classes = defaultdict(list)
    for measurement in (one for path in arguments.files for one in read(path)):
        classes[class_of[measurement.efficiency]].append(measurement)

    widest = (1.0, 1.0)
    by_machines = sorted(classes, key=lambda name: -len({one.machine for one in classes[name]}))
    for name in by_machines:
        measurements = classes[name]
        is_batched = any(one.traffic.timer.workload.batch > 1 for one in measurements)
        names = list(CONSTANTS if is_batched else SINGLE_STREAM)
        if len(measurements) < FEWEST_FOR_ALL_CONSTANTS:
            names = list(SHORT_CONTEXT)
        by_gpu = held_out(measurements, names, lambda one: str(one.machine))
        by_model = held_out(
            measurements, names, lambda one: one.traffic.timer.deployment.target.model.name
        )
        print(f"  # Fitted on {len(measurements)} measurements: {', '.join(names)}.")
        for left_out, ratios in (("machine", by_gpu), ("model", by_model)):
            if not len(ratios):
                continue
            median, p90 = np.percentile(abs(1 / ratios - 1), (50, 90))
            print(f"  # Error with each {left_out} held out: median {median:.0%}, p90 {p90:.0%}.")
        print(f"  {name}:")
        efficiency = fitted(measurements, names)
        for constant in (*CONSTANTS, "compute"):
            print(f"    {constant}: {getattr(efficiency, constant):.3g}")
        low, high = np.percentile(np.concatenate([by_gpu, by_model]), (10, 90))
        if len({one.machine for one in measurements}) < FEWEST_MACHINES:
            print(
                "    # Too few machines for a range of its own, so it has the widest of the rest."
            )
            low, high = min(low, widest[0]), max(high, widest[1])
        widest = (min(low, widest[0]), max(high, widest[1]))
        print(f"    error: [{low:.2f}, {high:.2f}]")


if __name__ == "__main__":
    main()
