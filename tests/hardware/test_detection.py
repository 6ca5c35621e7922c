"""`--gpu auto` on NVIDIA's and Apple's devices, and the RAM."""

import pytest

from llmsize.hardware.detection import system
from llmsize.units import GIB, MIB

RTX_4090 = "NVIDIA GeForce RTX 4090, 24564, 23000, GPU-aaaa-1, 8.9"
RTX_3060 = "NVIDIA GeForce RTX 3060, 12288, 12000, GPU-bbbb-2, 8.6"


def ids(machine):
    return [gpu.id for gpu in machine.gpus]


def test_it_plans_on_free_memory_and_says_what_it_found(computer):
    computer.nvidia(RTX_4090, RTX_4090, RTX_4090.replace("23000", "20480"))
    machine = computer.machine()
    assert [gpu.usable_bytes.value // MIB for gpu in machine.gpus] == [23000, 23000, 20480]
    assert (machine.host.usable_bytes.value, machine.has_unlike_gpus) == (50 * GIB, False)
    assert machine.notes == (
        "Found 2 x rtx-4090: 22.5 GiB free of 24 GiB.",
        "Found rtx-4090: 20 GiB free of 24 GiB.",
        "RAM in this machine: 50 GiB free of 64 GiB.",
    )


@pytest.mark.parametrize(
    ("name", "mib", "device", "gb_s"),
    [
        ("NVIDIA GeForce RTX 4060 Ti", 8188, "rtx-4060-ti-8gb", 288),
        ("NVIDIA GeForce RTX 4060 Ti", 16380, "rtx-4060-ti-16gb", 288),
        ("NVIDIA GeForce RTX 3080", 12288, "rtx-3080-12gb", 912.4),
        ("NVIDIA GeForce RTX 3080", 10240, "rtx-3080", 760.3),
        ("NVIDIA GeForce RTX 4090 Laptop GPU", 16376, "rtx-4090-laptop", 576),
        ("NVIDIA GeForce RTX 4090", 49140, "rtx-4090", 1008),
        ("NVIDIA L4", 23034, "l4", 300),
        ("Tesla V100-SXM2-16GB", 16384, "v100-sxm", 900),
        ("NVIDIA L40S", 12288, "NVIDIA L40S", None),
        ("NVIDIA GeForce GTX 1080 Ti", 11264, "NVIDIA GeForce GTX 1080 Ti", None),
    ],
)
def test_a_card_is_known_by_its_name_and_memory(computer, name, mib, device, gb_s):
    computer.nvidia(f"{name}, {mib}, {mib - 300}, GPU-1, 8.9")
    (gpu,), _, notes, _ = computer.machine()
    assert (gpu.id, gpu.bandwidth_gb_s, gpu.usable) == (device, gb_s, (mib - 300) * MIB)
    assert any("YAML file" in note for note in notes) == (gb_s is None)
    assert list(gpu.notes()) == []


def test_a_full_card_has_no_room(computer):
    computer.nvidia(RTX_4090.replace("23000", "0"))
    assert computer.machine().gpus[0].usable_bytes.high <= MIB


@pytest.mark.parametrize(("name", "device"), [("NVIDIA GB10", "dgx-spark"), ("Orin", "Orin")])
def test_no_memory_of_its_own_is_unified(computer, name, device):
    computer.nvidia(f"{name}, [N/A], [N/A], GPU-1, 12.1")
    (gpu,), host, *_ = computer.machine()
    assert (gpu.id, gpu.unified, gpu.usable) == (device, True, 50 * GIB)
    assert gpu.memory == host.memory == 64 * GIB


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, ["rtx-4090", "rtx-3060"]),
        ({"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}, ["rtx-3060", "rtx-4090"]),
        ({"CUDA_VISIBLE_DEVICES": "0"}, ["rtx-4090"]),
        ({"CUDA_VISIBLE_DEVICES": "0", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}, ["rtx-3060"]),
        ({"CUDA_VISIBLE_DEVICES": "GPU-bb,GPU-aaaa-1"}, ["rtx-3060", "rtx-4090"]),
        ({"CUDA_VISIBLE_DEVICES": "1,-1,0"}, ["rtx-3060"]),
        ({"CUDA_VISIBLE_DEVICES": ""}, []),
    ],
)
def test_cudas_variables(computer, monkeypatch, variables, expected):
    computer.nvidia(RTX_3060, RTX_4090)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert ids(computer.machine()) == expected


def test_an_old_driver_has_no_compute_cap(computer):
    computer.script(
        "nvidia-smi",
        """case "$1" in
        *compute_cap*) echo 'Field "compute_cap" is not a valid field to query.'; exit 2;;
        *) echo 'GeForce RTX 2080 Ti, 11019, 11000, GPU-1';; esac""",
    )
    assert ids(computer.machine()) == ["rtx-2080-ti"]


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ("echo 'Failed to initialize NVML'; exit 18", "failed: Failed to initialize NVML"),
        ("printf '\\377\\033[2J'", "was not understood"),
        ("echo 'a, b, c, d, e'", "was not understood"),
        ("echo 'NVIDIA L4, [N/A], [N/A], GPU-1, 8.9'", "was not understood"),
        ("true", "was not understood: nothing"),
    ],
)
def test_a_tool_that_fails_is_reported(computer, body, says):
    computer.script("nvidia-smi", body)
    gpus, _, notes, _ = computer.machine()
    assert (gpus, says in notes[0], "for the CPU" in notes[1]) == ((), True, True)
    assert notes[0].isprintable()


def test_a_tool_that_hangs_is_left(computer, monkeypatch):
    monkeypatch.setattr(system, "TIMEOUT_S", 0.1)
    computer.script("nvidia-smi", "exec /bin/sleep 5")
    assert computer.machine().notes[0] == "nvidia-smi gave no answer in 0.1 s."


def test_wsl(computer):
    computer.file("proc/version", "Linux version 5.15.167.4-microsoft-standard-WSL2")
    computer.nvidia(RTX_4090, folder="usr/lib/wsl/lib")
    machine = computer.machine()
    assert (ids(machine), "WSL's virtual machine" in machine.notes[-1]) == (["rtx-4090"], True)


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/pod/job",
            "sys/fs/cgroup/pod/job/memory.max": "max",
            "sys/fs/cgroup/pod/memory.max": 16 * GIB,
            "sys/fs/cgroup/pod/memory.current": 6 * GIB,
            "sys/fs/cgroup/pod/memory.stat": f"active_file {GIB}\ninactive_file {3 * GIB}",
        },
        {
            "proc/self/cgroup": "5:cpu:/docker/1\n4:memory:/docker/1",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": 16 * GIB,
            "sys/fs/cgroup/memory/memory.usage_in_bytes": 6 * GIB,
            "sys/fs/cgroup/memory/memory.stat": f"total_inactive_file {4 * GIB}",
        },
    ],
)
def test_a_containers_limit(computer, files):
    for path, text in files.items():
        computer.file(path, text)
    assert computer.machine("cpu").notes == ("RAM in this container: 14 GiB free of 16 GiB.",)


def test_cpu_looks_for_no_gpu_and_options_win(computer):
    computer.nvidia(RTX_4090)
    assert computer.machine("cpu").gpus == ()
    assert computer.machine("cpu").host.memory == 64 * GIB
    assert computer.machine("cpu", ram="16GiB").notes == ()
    (gpu,), host, *_ = computer.machine(ram="128GiB", gpu_memory="24GiB")
    assert (gpu.usable, host.memory, host.usable) == (24 * GIB, 128 * GIB, None)


@pytest.mark.parametrize(
    ("chip", "cores", "device"),
    [
        ("Apple M3 Max", 30, "m3-max-30c"),
        ("Apple M3 Max", 40, "m3-max-40c"),
        ("Apple M3 Max", None, "m3-max-30c"),
        ("Apple M3 Pro", 18, "m3-pro"),
        ("Apple M9", 12, "Apple M9"),
    ],
)
def test_a_mac(computer, chip, cores, device):
    computer.program("sysctl", {"brand_string hw.memsize": f"{chip}\n38654705664", "wired": "0"})
    displays = f"Graphics/Displays:\n\n    {chip}:\n\n      Total Number of Cores: {cores}"
    computer.program("system_profiler", {"SPDisplaysDataType": displays} if cores else {})
    (gpu,), host, notes, _ = computer.machine()
    assert (gpu.id, gpu.usable_bytes.value, host.memory) == (device, 27 * GIB, 36 * GIB)
    assert any("slower is assumed" in note for note in notes) == (cores is None)


def test_a_macs_raised_limit(computer):
    computer.program("sysctl", {"hw.memsize": f"Apple M2 Max\n{64 * GIB}", "wired": "57344"})
    assert computer.machine().gpus[0].usable == 56 * GIB


def test_train_takes_the_cards_found_and_sizes_for_the_fullest(computer, run):
    computer.nvidia(RTX_4090, RTX_4090.replace("23000", "20480"))
    result = run("train", "llama3-8b", "--gpu", "auto", "--lora", "8", "--json").json
    assert (result["num_gpus"], result["usable_bytes"]) == (2, 20 * GIB)
    assert "Found rtx-4090: 20 GiB free of 24 GiB." in result["assumptions"]
