"""Results as tables, JSON, CSV, Markdown, LaTeX, figures and HTML."""
