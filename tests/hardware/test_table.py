"""The built-in devices, their names, and `gpus`."""

import pytest
import yaml

import llmsize
from llmsize.hardware.devices import known_gpus, parse_gpu
from llmsize.sources.presets import DATA_FOLDER
from llmsize.units import GIB


def test_reading_by_blocks_loses_no_device_and_no_source():
    table = yaml.load((DATA_FOLDER / "gpus.yaml").read_text(), yaml.CSafeLoader)
    assert [gpu.id for gpu in known_gpus()] == list(table["devices"])
    for gpu in known_gpus():
        assert gpu.model_fields_set == {"id", *table["devices"][gpu.id]}
        assert set() < set(gpu.sources) <= table["sources"].keys()
        assert {*gpu.derived, *gpu.measured} <= gpu.tflops.keys()
        assert gpu.memory // GIB in gpu.memory_options_gib or not gpu.memory_options_gib


def test_every_name_gives_its_device_or_offers_it():
    for gpu in known_gpus():
        assert parse_gpu(gpu.id) == gpu
        for name in (*gpu.aliases, *gpu.driver_names):
            try:
                answer = f"could be {parse_gpu(name).id};"
            except ValueError as error:
                answer = str(error)
            assert gpu.id in answer.partition("could be")[2].replace(";", " ").split()


@pytest.mark.parametrize(
    ("name", "device", "gib"),
    [
        ("3060", "rtx-3060", 12),
        ("m3-max", "m3-max-40c", 128),
        ("a100", "a100-sxm-80", 80),
        ("v100", "v100-sxm", 32),
        ("4070 Ti", "rtx-4070-ti", 12),
        ("7900xtx", "rx-7900-xtx", 24),
        ("strix-halo", "ryzen-ai-max-395", 128),
        ("NVIDIA GeForce RTX 4090", "rtx-4090", 24),
        ("NVIDIA GeForce RTX 4090 Laptop GPU", "rtx-4090-laptop", 16),
        ("GeForce RTX 2080 Ti", "rtx-2080-ti", 11),
        ("Radeon RX 7900 XT", "rx-7900-xt", 20),
        ("Intel(R) Arc(TM) B580 Graphics", "arc-b580", 12),
        ("Apple M4 Pro", "m4-pro", 64),
        ("Tesla V100-SXM2-16GB", "v100-sxm", 16),
        ("NVIDIA GH200 480GB", "gh200-96", 96),
    ],
)
def test_names(name, device, gib):
    gpu = parse_gpu(name)
    assert (gpu.id, gpu.memory) == (device, gib * GIB)


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("4060ti", "rtx-4060-ti-8gb or rtx-4060-ti-16gb"),
        ("rtx-4060-ti", "rtx-4060-ti-8gb or rtx-4060-ti-16gb"),
        ("NVIDIA GeForce RTX 3060", "rtx-3060-8gb or rtx-3060;"),
        ("Apple M3 Max", "m3-max-30c or m3-max-40c"),
        ("NVIDIA GeForce RTX 4090 Ti", "is not in"),
        ("409", "is not in"),
        ("nvidia", "is not in"),
        ("1080ti", "use --gpu-memory"),
    ],
)
def test_a_shared_or_partial_name_is_refused(name, says):
    with pytest.raises(ValueError, match=says):
        parse_gpu(name)


@pytest.mark.parametrize(("gib", "metal_mib"), [(16, 10_923), (32, 21_845), (64, 49_152)])
def test_metal_allows_a_small_mac_two_thirds(gib, metal_mib):
    """As llama.cpp logs recommendedMaxWorkingSetSize."""
    assert round(parse_gpu("m1-max").with_memory(gib * GIB).usable_bytes.value / 2**20) == metal_mib


@pytest.mark.parametrize(
    ("word", "ids"),
    [
        ("intel", ["arc-b580", "arc-pro-b60"]),
        ("strix", ["ryzen-ai-max-395"]),
        ("Tesla", ["t4", "v100-sxm", "p40"]),
        ("m2", ["m2", "m2-pro", "m2-max-38c", "m2-ultra-76c"]),
    ],
)
def test_the_filter(word, ids):
    assert [gpu.id for gpu in llmsize.gpus(word)] == ids


def test_the_listing_gives_each_device_one_line_under_its_kind(run):
    lines = run("gpus").out.splitlines()
    firsts = [line.split()[0].rstrip("*") for line in lines if line.strip()]
    assert {gpu.id for gpu in known_gpus()} <= set(firsts)
    assert firsts.index("AMD") < firsts.index("mi300x") < firsts.index("Intel")
    assert "rtx-4080 4080 16 717 ~97.5 ~195" in run("gpus").text
    assert "rtx-4090 4090 24 23.6 1,008 165 330" in run("gpus").text


def test_the_json_marks_derived_rates(run):
    (card,) = run("gpus", "4060ti-16", "--json").json
    assert (card["derived"], card["aliases"]) == (["bf16", "fp8"], ["4060ti-16gb"])
    assert (card["compute_capability"], card["host_link_bytes_per_s"]) == ("8.9", 15.8e9)
