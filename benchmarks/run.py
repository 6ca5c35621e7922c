"""Measure llmsize's own speed against its targets, side by side in one run.

    python benchmarks/run.py CONFIG_FOLDER

The folder holds published config.json files, under any names. Times are CPU seconds, so that other
work on the machine matters less. Needs the `validate` extra, and Linux or macOS.
"""

import argparse
import compileall
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple, TypeVar

import llmsize

LLMSIZE = str(Path(sys.executable).with_name("llmsize"))
LLAMA = {
    "model_type": "llama",
    "vocab_size": 128256,
    "hidden_size": 4096,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "intermediate_size": 14336,
    "max_position_embeddings": 8192,
    "rope_theta": 500000.0,
    "torch_dtype": "bfloat16",
}
MIXTRAL = LLAMA | {"model_type": "mixtral", "num_local_experts": 64, "num_experts_per_tok": 2}

MINIMAL_PROGRAM = """
import pydantic, rich.console, rich.table, typer, yaml

class Spec(pydantic.BaseModel):
    layers: int

def count(model: str):
    table = rich.table.Table("model", "layers")
    table.add_row(model, str(Spec(**yaml.load("layers: 32", yaml.CSafeLoader)).layers))
    rich.console.Console().print(table)

typer.run(count)
"""
META_BUILD = """
import torch, transformers

def build(path):
    with torch.device("meta"):
        config = transformers.AutoConfig.from_pretrained(path)
        model = transformers.AutoModelForCausalLM.from_config(config)
    return sum(parameter.numel() for parameter in model.parameters())
"""


class Usage(NamedTuple):
    seconds: float
    megabytes: float


Cost = TypeVar("Cost", Usage, float)


def usage(*command: str) -> Usage:
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        raise SystemExit(f"failed: {command}")
    rss_bytes = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Usage(used.ru_utime + used.ru_stime, rss_bytes / 1e6)


def in_turns(rounds: int, *trials: Callable[[], Cost]) -> list[Cost]:
    """Each trial's lowest cost. They take turns, so that a slow spell hits them all."""
    runs = [[trial() for trial in trials] for _ in range(rounds)]
    return [min(column) for column in zip(*runs, strict=True)]


def best_of(rounds: int, *commands: list[str]) -> list[Usage]:
    return in_turns(rounds, *(partial(usage, *command) for command in commands))


def seconds_per_call(function: Callable[[], object], calls: int) -> float:
    start = time.process_time()
    for _ in range(calls):
        function()
    return (time.process_time() - start) / calls


def show(what: str, seconds: float, against: float, target: str) -> None:
    figures = (f"{value:,.2f}" for value in (seconds * 1e3, against * 1e3, seconds / against))
    print(f"| {what} | {' | '.join(figures)} | {target} |")


def start_up(config: Path) -> None:
    compileall.compile_dir(Path(llmsize.__file__).parent, quiet=1)  # As installing a wheel does.
    ours = [LLMSIZE, "count", "llama3-8b"]
    count, minimal = best_of(25, ours, [sys.executable, "-c", MINIMAL_PROGRAM, "llama3-8b"])
    [theirs] = best_of(3, [sys.executable, "-c", f"{META_BUILD}\nprint(build({str(config)!r}))"])
    show("`count`, against a minimal program", count.seconds, minimal.seconds, "at most 1.1")
    show("transformers, against `count`", theirs.seconds, count.seconds, "at least 15")


def checking(configs: list[Path], scratch: Path) -> float:
    for size in (1_000, 10_000):
        for index, config in enumerate(islice(cycle(configs), size)):
            (folder := scratch / str(size) / str(index)).mkdir(parents=True)
            shutil.copyfile(config, folder / "config.json")
    folders = (scratch / "1000" / "0", scratch / "1000", scratch / "10000")
    one, thousand, many = best_of(3, *([LLMSIZE, "check", str(folder)] for folder in folders))
    show("`check` on 1,000, against one", thousand.seconds, one.seconds, "at most 10")
    show("`check` on 10,000, against 1,000", many.seconds, thousand.seconds, "at most 11")
    return many.megabytes


def from_python(config: Path) -> None:
    def counting(source: Path | dict[str, object]) -> Callable[[], float]:
        return partial(seconds_per_call, lambda: llmsize.count(llmsize.load(source)), 300)

    namespace: dict[str, Callable[[Path], int]] = {}
    exec(META_BUILD, namespace)
    if namespace["build"](config) != llmsize.count(llmsize.load(config)).total:
        raise SystemExit("transformers counts a different total")
    building = partial(seconds_per_call, lambda: namespace["build"](config), 3)
    theirs, ours = in_turns(25, building, counting(config))
    show("A warm meta build, against `count(load(path))`", theirs, ours, "at least 50")
    for key, noun in (("num_hidden_layers", "layers"), ("num_local_experts", "experts")):
        larger = MIXTRAL | {key: 10 * MIXTRAL[key]}
        more, usual = in_turns(25, counting(larger), counting(MIXTRAL))
        show(f"Ten times the {noun}", more, usual, "at most 10")


def surveying() -> None:
    """`fit` with no GPU tries every common one, in many layouts."""
    for model in ("llama3-8b", "llama3-70b", "deepseek-v3", "qwen3.5-397b-a17b", "kimi-k3"):
        fit, count = best_of(
            5, [LLMSIZE, "fit", model, "--batch", "1000"], [LLMSIZE, "count", model]
        )
        show(
            f"`fit {model} --batch 1000`, against `count`", fit.seconds, count.seconds, "at most 3"
        )

    def fitting(layers: int) -> Callable[[], float]:
        model = llmsize.load("smollm2-135m", overrides={"layers": layers})
        return partial(seconds_per_call, partial(llmsize.fit, model), 3)

    more, usual = in_turns(5, fitting(1000), fitting(100))
    show("`fit` on ten times the layers", more, usual, "at most 10")


def planning() -> None:
    load = "--batch 200 --prompt 4k --output 1k --max-tpot 30 --max-ttft 2000"
    for model, among in (
        ("llama3.1-70b", "--among h200=3.5,b200=6"),
        ("deepseek-v3", "--among h200=3.5,b200=6"),
        ("qwen3-30b-a3b", ""),
    ):
        planned = [LLMSIZE, "plan", model, *load.split(), *among.split()]
        plan, count = best_of(9, planned, [LLMSIZE, "count", model])
        where = "two GPUs" if among else "every common GPU"
        show(
            f"`plan {model}` on {where}, against `count`", plan.seconds, count.seconds, "at most 3"
        )


def searching() -> None:
    cluster = "--gpu h100 --num-gpus 256 --global-batch 1024 --search"
    for model, framework in (
        ("llama3.1-70b", "transformers"),
        ("llama3.1-70b", "megatron"),
        ("deepseek-v3", "megatron"),
        ("deepseek-v3", "torchtitan"),
    ):
        searched = [LLMSIZE, "train", model, "--framework", framework, *cluster.split()]
        search, count = best_of(9, searched, [LLMSIZE, "count", model])
        label = f"`train {model} --search` in {framework} on 256 GPUs, against `count`"
        show(label, search.seconds, count.seconds, "at most 6")


def picking() -> None:
    """The models in this machine's stores count too, so run it where there are none."""
    for machine in ("--gpu auto", "--gpu 3060 --ram 32GiB", "--gpu 4090,3060 --ram 128GiB"):
        pick, count = best_of(9, [LLMSIZE, "pick", *machine.split()], [LLMSIZE, "count"])
        show(f"`pick {machine}`, against `count`", pick.seconds, count.seconds, "at most 4")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("configs", type=Path)
    configs = sorted(parser.parse_args().configs.rglob("*.json"))
    with tempfile.TemporaryDirectory() as scratch:
        (config := Path(scratch, "config.json")).write_text(json.dumps(LLAMA))
        print("| Measure | ms | Against, ms | Ratio | Target |\n|---|---:|---:|---:|---|")
        start_up(config)
        megabytes = checking(configs, Path(scratch))
        from_python(config)
        surveying()
        planning()
        searching()
        picking()
    print(f"\n`check` on 10,000 configs peaks at {megabytes:.0f} MB; the target is under 150.")


if __name__ == "__main__":
    main()
