"""Results as text: in the terminal, and typeset as Markdown and LaTeX."""
