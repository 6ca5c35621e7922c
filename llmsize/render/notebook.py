"""How a result shows itself in Python."""

from llmsize.errors import printable, shortened
from llmsize.render.reports import report_of
from llmsize.result import Result

_LONGEST_HEADLINE = 120


def short_repr(result: Result) -> str:
    headline = shortened(printable(report_of(result).headline), _LONGEST_HEADLINE)
    return f"<{type(result).__name__} {headline}>"


def report_text(result: Result) -> str:
    from llmsize.render.export import to_text

    return to_text(report_of(result), result.warnings)


def notebook_html(result: Result) -> str:
    from llmsize.render.export import to_html_fragment

    return to_html_fragment(report_of(result), result.warnings)
