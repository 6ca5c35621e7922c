import json
import os
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt

import llmsize
from tests.samples import LLAMA_SPEC

QUESTIONS = {
    "count": {},
    "kvcache": {"batch": 4},
    "flops": {"tokens": "1T"},
    "rope": {},
    "weights": {},
    "fit": {"gpu": "h100", "tp": 4},
    "speed": {"gpu": "h100", "tp": 4, "price": 2},
    "train": {"gpu": "h100"},
}
NASTY_NAME = "[/red] a|b\n::error::x \x1b[31m <b>*c* `d` é"


def command_line(command):
    return [
        command,
        *(word for key, value in QUESTIONS[command].items() for word in (f"--{key}", value)),
    ]


def process(*args, **options):
    return subprocess.run([sys.executable, "-m", "llmsize", *args], timeout=60, **options)


@pytest.mark.parametrize("command", QUESTIONS)
def test_the_function_gives_the_commands_json(run, command):
    result = getattr(llmsize, command)(
        llmsize.load("gemma3-4b"), **QUESTIONS[command], explain=True
    )
    assert result.explanation
    assert run(*command_line(command), "gemma3-4b", "--json", "--explain").json == result.to_dict()
    with pytest.raises(AttributeError):
        result.model = "changed"


@pytest.mark.parametrize("command", QUESTIONS)
@pytest.mark.parametrize(
    "preset", ["gpt2", "deepseek-v4-flash", "gemma4-26b-a4b", "qwen3.5-122b-a10b", "mamba-2.8b"]
)
def test_tables_fit_80_columns(run, command, preset):
    outcome = run(*command_line(command), preset, "--explain")
    assert outcome.status in (0, 1)
    assert max(map(len, outcome.out.splitlines())) <= 80
    assert "exact" in outcome.out or "See the warnings" in outcome.out


@pytest.mark.parametrize("command", QUESTIONS)
def test_a_name_stays_text(run, write, command):
    path = write("a.yaml", LLAMA_SPEC.replace("sample", json.dumps(NASTY_NAME)))
    shown = r"[/red] a|b\n::error::x \x1b[31m <b>*c* `d` é"
    assert shown in run(*command_line(command), path).text
    markdown = run(*command_line(command), path, "--format", "markdown").out
    headline = MarkdownIt().parse(markdown)[1].children
    assert shown in "".join(token.content for token in headline if token.type == "text")
    assert run(*command_line(command), path, "--json").json["model"] == NASTY_NAME


@pytest.mark.parametrize("command", [*QUESTIONS, "plan"])
def test_a_changed_model_says_so_in_its_headline(run, command):
    args = [*(command_line(command) if command in QUESTIONS else [command]), "--set", "layers=8"]
    headline = " ".join(run(*args).out.split("\n\n")[0].split())
    assert "llama3-8b (changed: layers=8)" in headline
    answer = run(*args, "--json").json
    assert (answer["model"], answer["overrides"]) == ("llama3-8b", ["layers=8"])


def test_many_changes_are_counted_in_the_headline(run):
    changes = ["attention.kv_heads=4", "attention.heads=16", "mlp.width=1024"]
    outcome = run("count", *(word for one in changes for word in ("--set", one)))
    assert outcome.out.startswith("llama3-8b (changed: 3 fields)")
    assert ", ".join(changes) in outcome.text


def test_a_name_stays_in_its_markdown_cell(run, write):
    path = write("a.yaml", LLAMA_SPEC.replace("sample", json.dumps(NASTY_NAME)))
    markdown = run("compare", "gpt2", path, "--format", "Markdown").out
    html = MarkdownIt().enable("table").render(markdown)
    assert r"a|b\n::error::x \x1b[31m &lt;b&gt;*c* `d` é</th>" in html


@pytest.mark.parametrize(
    ("args", "says"),
    [
        (["cuont"], "count"),
        (["count", "--frmat", "json"], "--format"),
        (["count", "--format", "xml"], "table, json, markdown"),
        (["kvcache", "--batch", "0"], "--batch: must be at least 1"),
        (["kvcache", "--kv-dtype", "fp7"], "fp8"),
        (["count", "--dtype", "fp8"], "weights --quant"),
        (["fit", "--gpu-memory", "80B"], "is only 80 B"),
        (["compare", "--vary", "layers=1,2", "--vary", "layers=3"], "layers is there twice"),
        (["count", "a\nb\x1b"], r"a\nb\x1b"),
    ],
)
def test_a_bad_call_is_one_line(run, args, says):
    outcome = run(*args)
    [line] = outcome.err.splitlines()
    assert (outcome.status, outcome.out) == (2, "")
    assert says in line


def test_a_table_lines_up_wide_letters_and_wraps_in_a_narrow_terminal(run, write, monkeypatch):
    path = write("a.yaml", LLAMA_SPEC.replace("sample", "模型"))
    heading, rule, first, *_ = run("compare", "gpt2", path).out.splitlines()[2:]
    assert len(heading) + 2 == len(first) <= len(rule)  # Each of the two letters takes two cells.
    monkeypatch.setenv("COLUMNS", "40")
    assert max(map(len, run("count").out.splitlines())) <= 40


def test_the_version(run):
    assert run("--version").out == f"llmsize {llmsize.__version__}\n"


def test_an_ascii_terminal_with_no_colour(write):
    path = write("a.yaml", LLAMA_SPEC.replace("sample", "modèle"))
    env = os.environ | {"PYTHONIOENCODING": "ascii", "NO_COLOR": "1"}
    text = process("count", path, env=env, capture_output=True, check=True).stdout.decode("ascii")
    assert text.startswith(r"mod\xe8le: 8.03B")
    assert "####" in text


@pytest.mark.parametrize(
    ("args", "status"), [("presets", 0), ("presets --json", 0), ("fit llama3-70b --gpu l4", 1)]
)
def test_a_closed_pipe_changes_nothing(args, status):
    reader, writer = os.pipe()
    os.close(reader)
    done = process(*args.split(), stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (status, b"")


def test_shell_completion_offers_presets():
    env = {
        "_LLMSIZE_COMPLETE": "complete_bash",
        "COMP_WORDS": "llmsize count mixt",
        "COMP_CWORD": "2",
    }
    assert process(env=os.environ | env, capture_output=True).stdout.split() == [b"mixtral-8x7b"]


def test_a_question_imports_neither_torch_nor_the_hub_client():
    script = "import sys; from llmsize.cli.main import main; main(['--help']); main(['count']); "
    script += "sys.exit(bool({'torch', 'huggingface_hub'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


def test_output_that_cannot_be_written_is_not_a_no(run, monkeypatch):
    def full(*args, **options):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("llmsize.cli.spec.write", full)
    outcome = run("spec")
    assert outcome.status == 2
    assert "No space left" in outcome.err


def test_figures_beside_a_warning_are_not_called_exact(run):
    assert "All figures are exact" not in run("kvcache", "--ctx", "1M").text


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("kvcache --max-model-len 4096 --kv-cache-dtype auto", "kvcache --ctx 4k"),
        (
            "fit mixtral-8x7b --gpu h100 --tensor-parallel-size 2 --data-parallel-size 4 "
            "--enable-expert-parallel --quantization fp8",
            "fit mixtral-8x7b --gpu h100 --tp 2 --num-gpus 8 --ep 8 --quant fp8",
        ),
        ("train --dp 4 --zero 3 --max-model-len 512", "train --num-gpus 4 --zero 3 --ctx 512"),
    ],
)
def test_vllms_names_mean_the_same(run, theirs, ours):
    assert run(*theirs.split(), "--json").json == run(*ours.split(), "--json").json


def test_redirected_output_is_utf_8_whatever_the_locale(write):
    path = write("a.yaml", LLAMA_SPEC.replace("sample", "模型"))
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    saved = write("saved.yaml", process("spec", path, env=env, capture_output=True).stdout)
    assert llmsize.load(saved).name == "模型"


def test_ctrl_c_during_start_up_prints_nothing(write):
    folder = write("typer.py", "import signal\nsignal.raise_signal(signal.SIGINT)").parent
    done = process("count", env=os.environ | {"PYTHONPATH": str(folder)}, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (130, b"", b"")


@pytest.mark.parametrize("args", [["--help"], ["train", "--help"]])
def test_a_switch_shows_no_type_in_help(run, args):
    text = run(*args).out
    assert "--help" in text
    assert "<bool>" not in text


def test_a_name_that_begins_several_presets_lists_them(run):
    assert "choose from llama3.2-1b, llama3.2-3b" in run("count", "llama3.2").err


def test_a_warning_about_the_flags_is_in_the_json_too(run):
    outcome = run("kvcache", "--ctx", "4k", "--max-model-len", "100", "--json")
    assert outcome.json["warnings"] == ["--ctx is used, and not --max-model-len"]
    assert outcome.err == "warning: --ctx is used, and not --max-model-len\n"
