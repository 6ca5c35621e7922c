"""A report as Markdown."""

import re
from collections.abc import Iterator, Sequence

from llmsize.errors import printable
from llmsize.render.report import WIDTH, Figure, Report, Section
from llmsize.render.wrapping import wrapped_formula

# An underscore inside a word is already literal, and is left readable.
_SPECIAL = re.compile(r"[\\`*\[\]<>|~&#$@!]|(?<![^\W_])_|_(?![^\W_])|(?<=:):|^[-+]")


def to_markdown(report: Report) -> str:
    blocks = [f"**{escaped(report.headline)}**"]
    for section in report.sections:
        blocks += _blocks(section)
    if report.explanation:
        formulas = (wrapped_formula(one, WIDTH) for one in report.explanation)
        blocks.append(_fenced([line for lines in formulas for line in lines]))
    if report.notes:
        blocks.append("\n".join(f"- {escaped(note)}" for note in report.notes))
    return "\n\n".join(blocks)


def escaped(text: str) -> str:
    return _SPECIAL.sub(lambda match: "\\" + match[0], printable(text).strip())


def _blocks(section: Section) -> Iterator[str]:
    if isinstance(section, str):
        yield escaped(section)
        return
    if section.title:
        yield f"**{escaped(section.title)}**"
    if isinstance(section, Figure):
        yield _fenced(section.lines)
        return
    rule = ["---:" if side == "r" else "---" for side in section.align]
    header, *rows = ([escaped(cell) for cell in row] for row in (section.columns, *section.rows))
    yield "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows))


def _fenced(lines: Sequence[str]) -> str:
    body = "\n".join(map(printable, lines))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}text\n{body}\n{fence}"
