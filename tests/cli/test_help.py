import re

import pytest

from llmsize.cli.main import COMMANDS
from scripts.commands_page import commands

SERVING = ("fit", "speed", "plan", "check")


@pytest.mark.parametrize("command", [None, *COMMANDS])
def test_help_fits_80_columns_and_has_an_example(run, command):
    outcome = run(*filter(None, [command]), "--help")
    assert outcome.status == 0
    assert max(map(len, outcome.out.splitlines())) <= 80
    assert re.search(rf"Examples?:\n  llmsize {command or ''}", outcome.out)


@pytest.mark.parametrize("command", SERVING)
def test_a_command_that_serves_lists_every_name_of_every_flag(run, command):
    names = {name for one in commands()[command].params for name in one.opts if name[0] == "-"}
    assert names <= set(re.findall(r"-[\w-]+", run(command, "-h").out))


@pytest.mark.parametrize("command", sorted(COMMANDS.keys() - {*SERVING, "pick"}))
def test_other_commands_do_not_speak_of_engines(run, command):
    text = re.sub(r"(?s)DPO and GRPO:.*?\n\n", "", run(command, "--help").out)  # GRPO runs vLLM.
    assert not re.findall(r"(?i)llama\.cpp|vllm|sglang|engine|max-model-len", text)


@pytest.mark.parametrize(("command", "first"), [("fit", "--gpu"), ("design", "--params")])
def test_common_flags_come_first(run, command, first):
    assert re.findall(r"^  (--\S+)", run(command, "--help").out, re.MULTILINE)[0] == first
