"""A report as a picture or a page. Rich draws it as for a terminal, and escapes its text."""

import html
import io
from collections.abc import Sequence

from rich.console import Console

from llmsize.errors import printable
from llmsize.render.report import WIDTH, Report, Table
from llmsize.render.terminal import print_report

_FONTS = "'DejaVu Sans Mono', Menlo, Consolas, monospace"
# Rich's own template for SVG fetches a font from the web.
_SVG = f"""\
<svg viewBox="0 0 {{width}} {{height}}" xmlns="http://www.w3.org/2000/svg" xml:space="preserve">
<style>
.{{unique_id}}-matrix {{{{ font: {{char_height}}px {_FONTS} }}}}
.{{unique_id}}-title {{{{ font: bold 18px sans-serif }}}}
{{styles}}
</style>
<defs>{{lines}}</defs>
{{chrome}}
<g transform="translate({{terminal_x}}, {{terminal_y}})" class="{{unique_id}}-matrix">{{matrix}}</g>
</svg>
"""
_PRE = f'<pre style="font-family: {_FONTS}; line-height: 1.2; overflow-x: auto">{{code}}</pre>'
_PAGE = """\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<title>{title}</title>
</head>
<body>
{body}
</body>
</html>"""


def to_svg(report: Report, warnings: Sequence[str]) -> str:
    return svg_of(_drawn(report, warnings, folds_figures=True)).rstrip()


def to_html(report: Report, warnings: Sequence[str]) -> str:
    title = html.escape(printable(report.headline))
    return _PAGE.format(title=title, body=to_html_fragment(report, warnings))


def to_html_fragment(report: Report, warnings: Sequence[str]) -> str:
    return _drawn(report, warnings).export_html(code_format=_PRE, inline_styles=True)


def to_text(report: Report, warnings: Sequence[str]) -> str:
    return _drawn(report, warnings).export_text().rstrip()


def recorder(width: int = WIDTH) -> Console:
    return Console(
        file=io.StringIO(), record=True, width=width, force_jupyter=False, legacy_windows=False
    )


def svg_of(console: Console) -> str:
    return console.export_svg(title="llmsize", code_format=_SVG)


def _drawn(report: Report, warnings: Sequence[str], *, folds_figures: bool = False) -> Console:
    """Whoever is shown it does not see standard error, so the warnings are drawn too."""
    sections = (*report.sections, *(f"Warning: {warning}" for warning in warnings))
    tables = [one for one in sections if isinstance(one, Table) and one.optional_columns]
    console = recorder(max([WIDTH, *(table.width for table in tables)]))
    print_report(report._replace(sections=sections), console, folds_figures=folds_figures)
    return console
