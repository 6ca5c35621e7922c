"""CSV, SVG and HTML, read back by the standard library's parsers; and results in a notebook."""

import csv
import io
import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

import llmsize
from tests.samples import LLAMA_SPEC, LLAMA_TOTAL

MARKUP = "</pre></text></title><script>alert(1)</script> & {code} [red]"
CALLS = [
    "show gemma4-26b-a4b",
    "count --explain",
    "kvcache --vary ctx=1k,2k",
    "flops",
    "rope",
    "weights",
    "compare gpt2 phi4",
    "pick qwen3 --gpu 3060",
    "fit",
    "fit --gpu 3060",
    "speed --gpu h100",
    "plan --among h100=2",
    "train --gpu h100 --num-gpus 8 --global-batch 8 --search",
    "design --params 1B",
    "check gpt2",
    "presets gpt",
    "gpus h100",
]


def lines_of(outcome):
    return list(csv.DictReader(io.StringIO(outcome.out), strict=True))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def words_in_svg(svg):
    texts = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return " ".join("".join(one.text or "" for one in texts).split())


@pytest.fixture
def named(write):
    return lambda name: write("a.yaml", LLAMA_SPEC.replace("sample", json.dumps(name)))


@pytest.mark.parametrize("call", CALLS)
def test_every_command_has_every_format(run, call):
    table = run(*call.split())
    first_words = " ".join(table.out.split()[:4])
    outcomes = {name: run(*call.split(), "--format", name) for name in ("csv", "svg", "html")}
    assert {outcome.status for outcome in outcomes.values()} == {table.status}
    assert first_words in words_in_svg(outcomes["svg"].out)
    assert table.text in " ".join(Page(outcomes["html"].out).text.split())
    header, *rows = csv.reader(io.StringIO(outcomes["csv"].out))
    assert len(set(header)) == len(header) > 1
    assert all(len(row) == len(header) for row in rows)


def test_csv_is_unrounded_and_in_base_units(run):
    [line] = lines_of(run("count", "--format", "csv"))
    assert (line["total"], line["tie_embeddings"]) == (str(LLAMA_TOTAL), "false")
    assert line["components.attention"] == str(32 * 41_943_040)


def test_csv_puts_an_estimates_range_beside_it_and_the_notes_apart(run):
    outcome, result = run("train", "--format", "csv"), llmsize.train()
    [line] = lines_of(outcome)
    columns = list(line)
    beside = columns[columns.index("peak_bytes") :][:3]
    assert [int(line[name]) for name in beside] == [result.peak_bytes, *result.ranges["peak_bytes"]]
    assert f"note: {result.assumptions[0]}" in outcome.err


def test_csv_has_a_line_for_each_item_of_a_list(run):
    lines = lines_of(run("compare", "gpt2", "llama3-8b", "--format", "csv"))
    assert [line["total"] for line in lines] == ["124439808", str(LLAMA_TOTAL)]
    no_findings = run("check", "gpt2", "--select", "E", "--format", "csv")
    assert no_findings.out == "path,line,column,code,name,severity,message\n"


def test_shows_lines_add_up_to_the_model(run):
    lines = lines_of(run("show", "--format", "csv"))
    assert sum(int(line["layers"]) * int(line["parameters"]) for line in lines) == LLAMA_TOTAL


def test_a_point_with_no_set_up_keeps_its_line(run):
    call = ("plan", "--among", "h100=2", "--vary", "max-tpot=0.01,50", "--format", "csv")
    first, second, *_ = lines_of(run(*call))
    assert (first["varied.max_tpot"], first["gpu"], second["gpu"]) == ("0.01", "", "h100-sxm")


@pytest.mark.parametrize("name", ["=1+1", "+1", "-2", "@SUM(A1)", " =1", '=A1,"b"'])
def test_a_name_that_a_spreadsheet_would_run_stays_text(run, named, name):
    [line] = lines_of(run("count", named(name), "--format", "csv"))
    assert line["model"] == f"'{name}"


def test_a_negative_figure_stays_a_number(run):
    [line] = lines_of(run("fit", "--gpu", "3060", "--format", "csv"))
    assert int(line["spare_bytes"]) < 0


@pytest.mark.parametrize("call", ["count", "show", "count --vary layers=1,2"])
def test_a_name_stays_text_in_a_picture_and_a_page(run, named, call):
    path = named(MARKUP)
    assert MARKUP in words_in_svg(run(*call.split(), path, "--format", "svg").out)
    page = Page(run(*call.split(), path, "--format", "html").out)
    assert page.tags == {"html", "head", "meta", "title", "body", "pre", "span"}
    assert MARKUP in page.text


@pytest.mark.parametrize("kind", ["svg", "html"])
def test_what_is_shared_has_the_warnings_and_fetches_nothing(run, kind):
    text = run("kvcache", "--ctx", "16k", "--format", kind).out
    assert "Warning: 16,384 tokens" in text.replace("&#160;", " ")
    assert "http" not in text.replace('xmlns="http://www.w3.org/2000/svg"', "")


def test_a_picture_does_not_cut_off_a_long_finding(run):
    call = ("check", "llama3-70b", "--max-params", "1B", "--select", "B", "--gpu", "3060")
    assert max(map(len, run(*call).out.splitlines())) > 80
    svg = ElementTree.fromstring(run(*call, "--format", "svg").out)
    assert max(len(one.text or "") for one in svg.iter("{http://www.w3.org/2000/svg}text")) <= 80


def test_a_result_has_a_short_repr_and_a_table_for_a_notebook(run, named):
    result = llmsize.count("llama3-8b")
    assert repr(result) == "<CountResult llama3-8b: 8.03B parameters, 15 GiB in bf16>"
    assert Page(result._repr_html_()).text.split() == run("count").out.split()
    assert str(result) == run("count").out.rstrip()
    assert "script" not in Page(llmsize.count(named(MARKUP))._repr_html_()).tags
    assert repr(llmsize.load("gpt2")) == "<Model gpt2: 12 layers of width 768>"


def test_every_kind_of_result_shows_itself():
    results = [
        *(getattr(llmsize, name)() for name in ("show", "kvcache", "flops", "rope", "weights")),
        *(getattr(llmsize, name)(gpu="h100") for name in ("fit", "speed", "train", "pick")),
        llmsize.plan(among="h100"),
        llmsize.compare("gpt2", "phi4"),
        llmsize.check("gpt2"),
        llmsize.design(params="1B"),
        llmsize.count(vary="layers=1,2"),
    ]
    for result in results:
        assert len(repr(result)) < 150
        assert result._repr_html_().startswith("<pre")
