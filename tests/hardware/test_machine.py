"""Describing a machine with options, and how `train` and `check` take them."""

import re

import pytest

import llmsize
from llmsize.checks.project import Projects
from llmsize.hardware.machine import MachineOptions
from llmsize.units import GIB


def machine(**options):
    return MachineOptions.read(options).machine


@pytest.mark.parametrize(
    ("gpu", "ids"),
    [
        ("2x3090", "rtx-3090 rtx-3090"),
        ("2 X rtx-3090", "rtx-3090 rtx-3090"),
        ("2xt4", "t4 t4"),
        ("7900xtx, 2x9070XT", "rx-7900-xtx rx-9070-xt rx-9070-xt"),
        ("9060xt16gb", "rx-9060-xt-16gb"),
        ("2x NVIDIA L4", "l4 l4"),
        (["4090,3060", 3090], "rtx-4090 rtx-3060 rtx-3090"),
        ("16xh100", "h100-sxm " * 16),
        ("CPU", ""),
    ],
)
def test_cards(gpu, ids):
    assert [card.id for card in machine(gpu=gpu).gpus] == ids.split()


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"gpu": "0x3090"}, "for none, give cpu"),
        ({"gpu": "999999999x3090"}, "past the limit of 256"),
        ({"gpu": "3090x2"}, "as in 2x3090"),
        ({"gpu": "6800xt"}, "'6800xt' is not in"),
        ({"gpu": "4090,"}, "no name beside it"),
        ({"gpu": []}, "names no GPU"),
        ({"gpu": "cpu,4090"}, "give it alone"),
        ({"gpu": ["4090", "auto"]}, "give it alone"),
        ({"gpu": "2xcpu"}, "give it alone"),
        ({"gpu": "2x dgx-spark"}, "2 separate computers"),
        ({"gpu": "m4,m2-ultra"}, "2 separate computers"),
        ({"gpu": "strix-halo,4090"}, "not sized beside a card"),
        ({"gpu": "cpu", "gpu_memory": "8GiB"}, "use --ram"),
        ({"gpu": "m4", "gpu_memory": "16GiB", "ram": "24GiB"}, "the same memory"),
        ({"ram_bandwidth": "6000"}, "no RAM reaches 6,000 GB/s"),
        ({"ram_bandwidth": "ddr5"}, "such as ddr5-5600"),
        ({"ram_bandwidth": "400Gb/s"}, "such as ddr5-5600"),
    ],
)
def test_refusals(options, says):
    with pytest.raises(llmsize.LlmsizeError, match=re.escape(says)):
        machine(**options)


def test_a_files_path_may_look_like_a_list_or_a_count(write, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("2xcard.yaml", "a,b/card.yaml", "card.yaml"):
        write(name, "memory: 8GiB")
    assert [gpu.id for gpu in machine(gpu="2xcard.yaml").gpus] == ["2xcard"]
    assert [gpu.id for gpu in machine(gpu=tmp_path / "a,b/card.yaml").gpus] == ["card"]
    assert [gpu.id for gpu in machine(gpu="3x card.yaml,t4").gpus] == ["card"] * 3 + ["t4"]


@pytest.mark.parametrize("text", ["", "# only a comment", "- 24GiB"])
def test_a_gpu_file_with_no_fields_asks_for_a_gpus(write, text):
    with pytest.raises(llmsize.LlmsizeError, match=r"card\.yaml: [^;]*; describe the GPU as in"):
        machine(gpu=write("card.yaml", text))


def test_files_of_one_name_may_be_unlike(write):
    files = [write("a/card.yaml", "memory: 8GiB"), write("b/card.yaml", "memory: 16GiB")]
    assert machine(gpu=files).has_unlike_gpus
    assert not machine(gpu=files[:1] * 2).has_unlike_gpus


@pytest.mark.parametrize("size", [{"ram": "24GiB"}, {"gpu_memory": "24GiB"}])
def test_unified_memory_is_one_size(size):
    mac = machine(gpu="m4-pro", **size)
    assert mac.gpus[0].memory == mac.host.memory == 24 * GIB
    assert not any("is taken with" in note for note in mac.gpus[0].notes())


def test_what_a_name_leaves_open_is_noted():
    mac = machine(gpu="m4-pro")
    assert mac.host.memory == 64 * GIB
    assert "m4-pro is taken with 64 GiB. For 24 or 48 GiB" in next(mac.gpus[0].notes())
    assert machine(gpu="2x3080").notes == (
        "3080 is taken as the one with 10 GiB. There is also rtx-3080-12gb.",
    )
    assert "40 GPU cores" in machine(gpu="m3-max").notes[0]
    assert machine(gpu="3080-10gb,4090").notes == ()


@pytest.mark.parametrize(
    ("typed", "gb_s"),
    [
        (None, 76.8),
        (90, 90),
        ("89.6 GB/s", 89.6),
        ("96G", 96),
        ("1.2TB/s", 1200),
        ("DDR5-6000", 96),
        ("ddr4-3200-8ch", 204.8),
        ("ddr5-4800-12ch", 460.8),
    ],
)
def test_ram_bandwidth(typed, gb_s):
    assert machine(gpu="4090", ram_bandwidth=typed).host.bandwidth_gb_s == gb_s


def test_ram():
    assert machine(ram="64GiB", ram_bandwidth=96) is None
    assert machine(gpu="4090").host.usable_bytes is None
    assert machine(gpu="4090", ram="1GiB").host.usable_bytes.low == 0
    assert list(machine(gpu="4090", ram="64GiB").host.notes()) == []
    assert "64GB is read as 59.6 GiB" in next(machine(gpu="4090", ram="64GB").host.notes())


@pytest.mark.parametrize("flags", ["8xh100", "4xh100 --gpu 4xh100", "8xh100 --num-gpus 8"])
def test_train_counts_the_cards(run, flags):
    call = ("train", "llama3-8b", "--zero", "3", "--tp", "2", "--json", "--gpu")
    assert run(*call, *flags.split()).json == run(*call, "h100", "--num-gpus", "8").json


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ("8xh100 --num-gpus 16", "gives 8 GPUs, and --num-gpus is 16"),
        ("8xh100 --dp 4", "--dp is 4"),
        ("2xh100 --tp 4", "no multiple of --tp x --pp"),
        ("4090 --gpu 3060", "not rtx-4090 (24 GiB) and rtx-3060 (12 GiB)"),
        ("cpu", "needs a GPU"),
    ],
)
def test_train_refuses(run, flags, says):
    outcome = run("train", "llama3-8b", "--gpu", *flags.split())
    assert outcome.status == 2
    assert says in " ".join(outcome.err.split())


def test_trains_remedies_hold_on_the_cards_named(run):
    call = ("train", "llama3-8b", "--gpu", "2x4090", "--ctx", "2k", "--json")
    result = run(*call).json
    assert result["remedies"]
    assert any("keep to 2 GPUs" in note for note in result["assumptions"])
    for remedy in result["remedies"]:
        changed = run(*call, *remedy["flags"].split()).json
        assert (changed["fits"], changed["num_gpus"]) == (True, 2)


@pytest.mark.parametrize("gpu", ['["card.yaml", "t4"]', '"card.yaml,t4"'])
def test_a_projects_gpu_files_start_at_the_project(write, gpu):
    write("a,b/card.yaml", "memory: 8GiB")
    file = write("a,b/pyproject.toml", f"[tool.llmsize]\ngpu = {gpu}")
    cards = Projects().above(file.parent).request.gpu.gpus
    assert [card.id for card in cards] == ["card", "t4"]


def test_check_reads_every_gpu_flag(run):
    outcome = run("check", "llama3-8b", "--gpu", "cpu", "--gpu", "h100")
    assert outcome.status == 2
    assert "give it alone" in " ".join(outcome.err.split())
