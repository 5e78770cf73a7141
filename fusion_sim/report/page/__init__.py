"""Results as HTML: report.html, and what a notebook shows."""
