"""From results to reports, and from reports to a terminal or Markdown."""
