import io
import json

import pytest

import llmsize
from tests.samples import LLAMA_CONFIG, LLAMA_SPEC, LLAMA_TOTAL

CONFIG = json.dumps(LLAMA_CONFIG, indent=1)
LAUGHS = "a0: &a0 [x, x, x]\n" + "".join(
    f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 30)
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("a.json", CONFIG), ("A.YML", LLAMA_SPEC), ("bare", CONFIG), ("spec.txt", LLAMA_SPEC)],
    ids=["json", "yaml", "bare json", "bare yaml"],
)
def test_files_as_people_save_them(write, name, text, newline, encoding):
    path = write(name, text.replace("\n", newline).encode(encoding))
    assert llmsize.count(llmsize.load(path)).total == LLAMA_TOTAL


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("128256", "128,256"),
        ("8192", "8k"),
        ("500000", "5e5"),
        ("4096", "4096.0"),
        ("layers: 32", "layers: 032"),
        ("layers: 32", "layers: '32'"),
        ("name: sample", "---\nversion: 1\nname: sample # modèle\ndtype: BFloat16\nnorm: RMS"),
        ("{heads: 32, ", "{<<: {heads: 32}, "),
    ],
)
def test_specs_as_people_type_them(write, old, new):
    typed = llmsize.load(write("typed.yaml", LLAMA_SPEC.replace(old, new)))
    assert typed == llmsize.load(write("clean.yaml", LLAMA_SPEC))


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("a.yaml", "", "is empty"),
        ("a.yaml", "# only a comment", "is empty"),
        ("a.json", "[1]", "holds no keys and values"),
        ("a.json", CONFIG[:90], "cut short"),
        ("a.json", CONFIG.replace("\n}", ",\n}"), "no comma before a closing bracket"),
        ("a.json", CONFIG.replace("{", "{ // note"), ":1:3: JSON has no comments"),
        ("a.json", CONFIG.replace("128256", "128,256"), "no thousands separators"),
        ("a.json", "<!DOCTYPE html>", "is a web page"),
        ("a.json", "version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        ("a.json", '{"a": ' + "9" * 5000 + "}", "thousands of digits"),
        ("a.json", "[" * 50_000, "nested more than 32"),
        ("a.json", '{"a":' * 40 + "1" + "}" * 40, "nested more than 32"),
        ("a.json", " " * (2**24 + 1), "over the limit of 16 MiB"),
        ("a.yaml", "name: " + "[" * 50_000, "nested more than 32"),
        ("a.yaml", LAUGHS, "over 50,000 values"),
        ("a.yaml", "a: &a [*a]", "contains itself"),
        ("a.yaml", "a: !!python/object/apply:os.getcwd []", "no use for YAML tags"),
        ("a.yaml", "# modèle".encode("latin-1"), "save the file as UTF-8"),
        ("a.yaml", LLAMA_SPEC + "layers: 80", ":9:1: layers is already set on line 4"),
        (
            "a.yaml",
            LLAMA_SPEC.replace("14336", "14,336"),
            ":7:16: in braces a comma ends the value",
        ),
        ("a.yaml", LLAMA_SPEC.replace("500000", "1,000,000"), ":8:15: in braces a comma"),
        ("a.yaml", "mlp:\n\twidth: 4", "replace the tab"),
        ("a.yaml", LLAMA_SPEC + "---\n" + LLAMA_SPEC, "more than one YAML document"),
        ("a.yaml", f"```yaml\n{LLAMA_SPEC}```", "Markdown fence"),
        ("a.yaml", LLAMA_SPEC.replace("name: ", "name:\u00a0"), ":1:6: has a no-break space"),
        ("a.json", CONFIG.replace('"llama"', "\u201cllama\u201d"), "left double quotation mark"),
        ("a.safetensors", "", "give the folder with config.json"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_gets_one_line_that_names_the_cause(run, write, name, content, says):
    outcome = run("count", write(name, content))
    assert (outcome.status, outcome.out) == (2, "")
    [line] = outcome.err.splitlines()
    assert name in line
    assert says in line


def test_a_folder_is_named_for_itself(write):
    model = llmsize.load(write("my model/config.json", LLAMA_CONFIG).parent)
    assert (model.name, llmsize.count(model).total) == ("my model", LLAMA_TOTAL)


@pytest.mark.parametrize("text", [CONFIG, LLAMA_SPEC], ids=["json", "yaml"])
def test_standard_input(run, monkeypatch, text):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert run("count", "-", "--json").json["total"] == LLAMA_TOTAL


@pytest.mark.parametrize("name", ["llama3-8b", "Llama-3-8B", "llama3_8b", "LLAMA 3 8B"])
def test_case_and_punctuation_do_not_matter_in_a_preset(name):
    model = llmsize.load(name)
    assert (model.name, model.origin.warnings) == ("llama3-8b", ())


def test_digits_that_run_together_are_pointed_out(run):
    assert "is read as the preset qwen3-0.6b" in run("count", "qwen3-06b").err


def test_a_path_comes_before_a_preset(write, monkeypatch):
    monkeypatch.chdir(write("gpt2", LLAMA_SPEC).parent)
    assert llmsize.load("gpt2").name == "sample"


def test_the_default_model(run, monkeypatch):
    assert run("count", "--json").json["model"] == "llama3-8b"
    monkeypatch.setenv("LLMSIZE_MODEL", "gpt2")
    assert run("count", "--json").json["model"] == "gpt2"


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("lama3-8b", "did you mean llama3-8b?"),
        ("org/absent.json", "there is no such file"),
        ("x" * 5000, "is not a file, a preset or a Hub id"),
        ("", "is not a file, a preset or a Hub id"),
    ],
    ids=["near miss", "file", "long", "blank"],
)
def test_a_name_that_is_nothing(name, says):
    with pytest.raises(llmsize.LlmsizeError) as caught:
        llmsize.load(name)
    assert says in str(caught.value)
