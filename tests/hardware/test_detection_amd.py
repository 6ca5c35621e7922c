"""`--gpu auto` on AMD's devices."""

import json

import pytest

from llmsize.units import GIB, MIB

XTX = ("AMD Radeon RX 7900 XTX", "gfx1100", 24560)
RAPHAEL = ("AMD Radeon Graphics", "gfx1036", 512)


def mib(value):
    return {"value": value, "unit": "MB"}


def amd_smi(computer, *cards, wrap=lambda gpus: {"gpu_data": gpus}, banner=""):
    """Each card has 200 MiB in use, and 30 GiB of GTT."""
    static, metric = [], []
    for index, (name, target, size) in enumerate(cards):
        asic = {"market_name": name, "target_graphics_version": target}
        static.append({"gpu": index, "asic": asic, "vram": {"type": "GDDR6", "size": mib(size)}})
        usage = {"total_vram": size, "used_vram": 200, "total_gtt": 30_720, "used_gtt": 0}
        metric.append({"gpu": index, "mem_usage": {key: mib(n) for key, n in usage.items()}})
    answers = {"static --asic --vram --json": static, "metric --mem-usage --json": metric}
    computer.program(
        "amd-smi", {key: banner + json.dumps(wrap(gpus), indent=4) for key, gpus in answers.items()}
    )


def found(computer):
    return [(gpu.id, gpu.usable // MIB) for gpu in computer.machine().gpus]


@pytest.mark.parametrize("version", [{}, {"wrap": list}, {"banner": "WARNING: no render group\n"}])
def test_amd_smi(computer, version):
    amd_smi(computer, RAPHAEL, XTX, **version)
    assert found(computer) == [("rx-7900-xtx", 24360)]
    assert "AMD gfx1036 is integrated, and is left out." in computer.machine().notes


def test_without_usage_a_card_is_sized_by_its_total(computer):
    static = [{"asic": {"market_name": "AMD Radeon RX 7900 XTX"}, "vram": {"size": "24560 MB"}}]
    computer.program("amd-smi", {"static": json.dumps(static)})
    (gpu,), _, notes, _ = computer.machine()
    assert (gpu.id, gpu.memory, gpu.usable) == ("rx-7900-xtx", 24560 * MIB, None)
    assert "free part is not known" in notes[0]


@pytest.mark.parametrize(
    ("card", "device"),
    [
        (("AMD Radeon Graphics", "gfx906", 32752), "mi50-32gb"),
        (("AMD Radeon Graphics", "gfx1201", 16304), "AMD gfx1201"),
        (("AMD Radeon PRO W7800", "gfx1100", 24560), "AMD Radeon PRO W7800"),
        (("AMD Instinct MI250X", "gfx90a", 65520), "AMD Instinct MI250X"),
    ],
)
def test_only_a_vague_name_is_settled_by_the_target(computer, card, device):
    amd_smi(computer, card)
    assert found(computer) == [(device, card[2] - 200)]


@pytest.mark.parametrize("name", ["AMD Radeon 8060S Graphics", "AMD Radeon Graphics"])
def test_strix_halo_has_its_firmware_share_and_gtt(computer, name):
    amd_smi(computer, (name, "gfx1151", 65_536))
    (gpu,), host, *_ = computer.machine()
    assert (gpu.id, gpu.usable) == ("ryzen-ai-max-395", (65_536 - 200 + 30_720) * MIB)
    assert gpu.memory == host.memory == 128 * GIB


def test_a_small_integrated_gpu_alone_means_the_cpu(computer):
    amd_smi(computer, ("AMD Radeon 780M", "gfx1103", 4096))
    assert computer.machine().gpus == ()


def test_the_make_with_most_memory_is_used(computer):
    amd_smi(computer, XTX)
    computer.nvidia("NVIDIA GeForce RTX 3070, 8192, 8000, GPU-1, 8.6")
    assert found(computer) == [("rx-7900-xtx", 24360)]
    assert "rtx-3070 is of another make, and is left out." in computer.machine().notes


def test_hip_chooses_among_what_rocr_leaves(computer, monkeypatch):
    amd_smi(computer, RAPHAEL, XTX, ("AMD Radeon RX 7800 XT", "gfx1101", 16368))
    monkeypatch.setenv("ROCR_VISIBLE_DEVICES", "1,2")
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "1")
    assert found(computer) == [("rx-7800-xt", 16168)]


@pytest.mark.parametrize("rubbish", ["Traceback", "[1]", '{"error": 3}', '[{"asic": "N/A"}]'])
def test_rocm_smi_stands_in_for_a_broken_amd_smi(computer, rubbish):
    card = {
        "Card series": "Radeon RX 7900 XT",
        "VRAM Total Memory (B)": "21458059264",
        "VRAM Total Used Memory (B)": str(464 * MIB),
    }
    computer.program("amd-smi", {"static": rubbish})
    computer.program("rocm-smi", {"--json": json.dumps({"card0": card, "system": {}})})
    assert found(computer) == [("rx-7900-xt", 20_000)]
    assert f"amd-smi's answer was not understood: {rubbish}" in computer.machine().notes


def test_sysfs(computer):
    for card, total in (("card0", 512 * MIB), ("card1", 21458059264), ("card1-DP-1", GIB)):
        computer.file(f"sys/class/drm/{card}/device/mem_info_vram_total", total)
        computer.file(f"sys/class/drm/{card}/device/mem_info_vram_used", 464 * MIB)
    computer.file("sys/class/drm/card2/device/vendor", "0x8086")
    assert found(computer) == [("AMD GPU", 20_000)]
    computer.file("sys/class/drm/card1/device/drm/renderD129/dev", "226:129")
    computer.file(
        "sys/class/kfd/kfd/topology/nodes/1/properties",
        "gfx_target_version 110000\ndrm_render_minor 129",
    )
    assert found(computer) == [("rx-7900-xt", 20_000)]
