"""Give the launch lines of `fit` to llama.cpp, and compare its memory on each device with ours.

    python benchmarks/llama_cpp_memory.py PREFIX CHECKOUT FILE.gguf...

PREFIX holds a CPU build of llama.cpp, in bin/ and lib/, and CHECKOUT is its source. The GPUs are
those of stand_in_gpu.cpp. The files are 16-bit, and need no data: gguf_converter.py writes such
files. Each is tried as it is and as Q4_K_M. Needs g++ and the gguf package.
"""

import argparse
import json
import os
import re
import shlex
import statistics
import struct
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import gguf

import llmsize
from llmsize.units import MIB, round_up

GPU_MIB = 4_000_000
SETUPS = {
    "one GPU": [{"ctx": "4k"}, {"ctx": "128k"}, {"ctx": "8k", "batch": 4, "ubatch_size": 2048}],
    "pipelined": [{"ctx": "8k", "pp": 2}, {"ctx": "64k", "pp": 3, "tensor_split": "3,2,1"}],
    "layers in RAM": [
        {"ctx": "8k", "n_gpu_layers": 0},
        {"ctx": "32k", "n_gpu_layers": 9, "kv_dtype": "q8_0"},
        {"ctx": "16k", "n_gpu_layers": 13, "pp": 2},
    ],
    "experts in RAM": [{"ctx": "32k", "cpu_moe": True}, {"ctx": "8k", "n_cpu_moe": 9, "pp": 2}],
    "cache in RAM": [{"ctx": "32k", "no_kv_offload": True}],
    "CPU": [{"ctx": "32k", "gpu": "cpu", "gpu_memory": None, "ram": "4096GiB"}],
}


def build_stand_in(prefix: Path, checkout: Path, folder: Path) -> Path:
    library, source = folder / "stand_in_gpu.so", Path(__file__).with_name("stand_in_gpu.cpp")
    includes = [f"-I{checkout}/ggml/{name}" for name in ("src", "include")]
    links = [f"-L{prefix}/lib", "-lggml", "-lggml-base", f"-Wl,-rpath,{prefix}/lib"]
    flags = ["-std=c++17", "-shared", "-fPIC", *includes]
    subprocess.run(["g++", *flags, source, "-o", library, *links], check=True)
    return library


def quantized(prefix: Path, source: Path, folder: Path) -> Path:
    """The header with the types that llama-quantize would choose, and a hole for the data."""
    command = [prefix / "bin/llama-quantize", "--dry-run", source, "Q4_K_M"]
    log = subprocess.run(command, capture_output=True, text=True, errors="replace").stderr
    entries = (
        re.match(r" *(\S+) .*-> .* MiB \((\w+)\)", one, re.S)
        for one in re.split(r"\[ *\d+/ *\d+\]", log)
    )
    types = {entry[1]: entry[2].upper() for entry in entries if entry}
    reader, data_bytes = gguf.GGUFReader(source), 0
    header = bytearray(reader.data[: reader.data_offset])
    for tensor in reader.tensors:
        kind = tensor.tensor_type
        if tensor.name in types and kind.name != "MXFP4":
            kind = gguf.GGMLQuantizationType[types[tensor.name]]
        # A tensor's entry ends with its type and its offset.
        end = tensor.field.offset + sum(part.nbytes for part in tensor.field.parts)
        struct.pack_into("<IQ", header, end - 12, kind, data_bytes)
        block_size, block_bytes = gguf.GGML_QUANT_SIZES[kind]
        data_bytes += round_up(tensor.n_elements // block_size * block_bytes, 32)
    with (target := folder / f"{source.stem}-Q4_K_M.gguf").open("wb") as file:
        file.write(header)
        file.truncate(reader.data_offset + data_bytes)
    return target


def measured(prefix: Path, library: Path, command: str, gpus: int) -> dict[str, list[int]]:
    """MiB of weights, cache and compute buffer on each device. Empty if it does not load."""
    sizes = ",".join([str(GPU_MIB)] * max(1, gpus))
    environment = os.environ | {"LD_PRELOAD": str(library), "STAND_IN_MIB": sizes}
    environment["GGML_NO_BACKTRACE"] = "1"
    flags = [*shlex.split(command)[1:], "--fit-print", "on", "--verbose"]
    done = subprocess.run(
        [prefix / "bin/llama-fit-params", *flags],
        env=environment,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        return {}
    rows = {name: list(map(int, mib)) for name, *mib in map(str.split, done.stdout.splitlines())}
    # Its table counts the host's compute buffer twice.
    if rows and (buffers := re.findall(r"CPU compute buffer size = +([\d.]+)", done.stderr)):
        rows["Host"][2] = round(float(buffers[-1]))
    return rows


def comparisons(prefix: Path, library: Path, file: Path) -> Iterator[dict]:
    model = llmsize.load(file)
    for kind, setups in SETUPS.items():
        for setup in setups:
            result = llmsize.fit(model, **{"gpu_memory": f"{GPU_MIB}MiB"} | setup)
            if kind == "experts in RAM" and result.runs_on == "gpu":
                continue
            theirs = measured(prefix, library, result.command, result.num_gpus)
            if not theirs:
                print(f"llama.cpp refused: {result.command}; warnings: {result.warnings}")
                continue
            ours = {f"GPU{index}": one for index, one in enumerate(result.devices)}
            for name, one in (ours | {"Host": result.host}).items():
                sizes = (one.weights_bytes, one.kv_bytes, one.activation_bytes)
                case = {"file": file.stem, "kind": kind, "setup": setup, "device": name}
                yield case | {"ours": [size / MIB for size in sizes], "theirs": theirs[name]}


def summarize(rows: list[dict]) -> None:
    print(f"{len({row['file'] for row in rows})} files, {len(rows)} devices")
    for index, name in enumerate(("weights", "cache")):
        errors = [abs(row["ours"][index] - row["theirs"][index]) for row in rows]
        near = sum(error <= 2 for error in errors)
        print(f"{name}: {near} within 2 MiB, worst {max(errors):.0f} MiB")
    by_kind = defaultdict(list)
    for row in rows:
        if row["device"] != "Host" or row["kind"] == "CPU":
            by_kind[row["kind"]].append((row["ours"][2], row["theirs"][2]))
    for kind, pairs in by_kind.items():
        errors = [abs(ours / theirs - 1) for ours, theirs in pairs if theirs]
        median, p90 = statistics.median(errors), statistics.quantiles(errors, n=10)[-1]
        short = max(theirs - ours for ours, theirs in pairs)
        print(
            f"compute buffer, {kind}: {len(pairs)} devices, median {median:.0%}, p90 {p90:.0%}, "
            f"at worst {short:.0f} MiB low"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prefix", type=Path)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--rows", type=Path, help="write every comparison here, as JSON")
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        library = build_stand_in(arguments.prefix, arguments.checkout, Path(folder))
        for source in arguments.files:
            try:
                for file in (source, quantized(arguments.prefix, source, Path(folder))):
                    rows += comparisons(arguments.prefix, library, file)
            except llmsize.LlmsizeError as error:
                print(f"refused: {error}")
    if arguments.rows:
        arguments.rows.write_text(json.dumps(rows))
    summarize(rows)


if __name__ == "__main__":
    main()
