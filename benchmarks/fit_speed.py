"""Fit the speed constants of presets/engines.yaml to measurements, and print them.

    python benchmarks/fit_speed.py MEASUREMENTS.jsonl... [--root DIR]

A measurement is a line {"args": ["speed", MODEL, "--gpu", ...], "expect": {FIELD: VALUE}}, where
FIELD is tpot_ms or decode_tokens_per_s, and MODEL is relative to DIR. Lines with no "args" are
skipped. The fit minimizes a robust loss on the log of the time. Errors are those on each GPU, and
each model, when it is left out of the fit. Needs scipy.
"""

import argparse
import json
import os
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

import llmsize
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


class Measurement(NamedTuple):
    traffic: Traffic
    seconds: float

    def predicted(self, efficiency: Efficiency) -> float:
        return self.traffic.time_per_token(self.traffic.timer.workload.batch, efficiency).total


def read(path: Path) -> list[Measurement]:
    measurements = []
    for case in map(json.loads, path.read_text().splitlines()):
        if "args" in case:
            _, source, *words = case["args"]
            flags = zip(words[::2], words[1::2], strict=True)
            options = {flag[2:].replace("-", "_"): value for flag, value in flags}
            traffic = traffic_for(llmsize.load(source), SpeedRequest.read(options))
            batch, expect = traffic.timer.workload.batch, case["expect"]
            tpot_ms = expect.get("tpot_ms") or 1e3 * batch / expect["decode_tokens_per_s"]
            measurements.append(Measurement(traffic, tpot_ms / 1e3))
    return measurements


def fitted(measurements: list[Measurement], names: list[str]) -> Efficiency:
    current = measurements[0].traffic.timer.efficiency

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
    ratios = []
    for value in sorted(set(map(key, measurements))):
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
        classes[class_of[measurement.traffic.timer.efficiency]].append(measurement)

    for name, measurements in classes.items():
        is_batched = any(one.traffic.timer.workload.batch > 1 for one in measurements)
        names = list(CONSTANTS if is_batched else SINGLE_STREAM)
        by_gpu = held_out(measurements, names, lambda one: one.traffic.timer.deployment.gpus[0].id)
        by_model = held_out(
            measurements, names, lambda one: one.traffic.timer.deployment.target.model.name
        )
        print(f"  # Fitted on {len(measurements)} measurements: {', '.join(names)}.")
        for left_out, ratios in (("GPU", by_gpu), ("model", by_model)):
            median, p90 = np.percentile(abs(1 / ratios - 1), (50, 90))
            print(f"  # Error with each {left_out} held out: median {median:.0%}, p90 {p90:.0%}.")
        print(f"  {name}:")
        efficiency = fitted(measurements, names)
        for constant in (*CONSTANTS, "compute"):
            print(f"    {constant}: {getattr(efficiency, constant):.3g}")
        low, high = np.percentile(np.concatenate([by_gpu, by_model]), (10, 90))
        print(f"    error: [{low:.2f}, {high:.2f}]")


if __name__ == "__main__":
    main()
