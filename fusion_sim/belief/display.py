"""Masses as text and as HTML."""

import math
from html import escape
from itertools import islice

import numpy as np

from fusion_sim.belief.frame import Frame
from fusion_sim.belief.log_table import LogTable

_ITEMS, _SETS, _LABELS = 6, 12, 8  # shown at most


def as_text(frame: Frame, table: LogTable) -> str:
    names, items, hidden = _excerpt(frame, table)
    lines = {}
    for index, cells in items.items():
        parts = [f"{name}: {cell}" for name, cell in zip(names, cells, strict=True) if cell != "0"]
        if hidden:
            parts.append("…")
        lines[index] = ", ".join(parts)
    if not table.shape:
        return f"Mass({lines['[]']})"
    body = [f"  {index} {line}" for index, line in lines.items()]
    if math.prod(table.shape) > _ITEMS:
        body.append("  …")
    return "\n".join([f"Mass of shape {table.shape}", *body])


def as_html(frame: Frame, table: LogTable) -> str:
    names, items, hidden = _excerpt(frame, table)
    caption = f"Mass of shape {table.shape}" if table.shape else "Mass"
    if math.prod(table.shape) > _ITEMS:
        caption += f", first {_ITEMS} items"
    if hidden:
        caption += f", {_SETS} largest focal sets"
    head = "".join(f"<th>{index if table.shape else 'mass'}</th>" for index in items)
    body = ""
    for row, name in enumerate(names):
        values = "".join(f"<td>{cells[row]}</td>" for cells in items.values())
        body += f"<tr><th>{escape(name)}</th>{values}</tr>"
    return (
        f"<table><caption>{caption}</caption><thead><tr><th>focal set</th>{head}</tr></thead>"
        f"<tbody>{body}</tbody></table>"
    )


def _excerpt(frame: Frame, table: LogTable) -> tuple[list[str], dict[str, list[str]], bool]:
    """The largest focal sets, their masses in the first items, and whether sets were left out."""
    logs = table.flat()[:, :_ITEMS]
    peaks = logs.max(axis=1, initial=-np.inf)
    used = int((peaks > -np.inf).sum())
    rows = np.sort(np.argsort(-peaks, kind="stable")[: min(used, _SETS)])
    items = {
        str(list(index)): [_number(value) for value in logs[rows, column]]
        for column, index in enumerate(islice(np.ndindex(table.shape), _ITEMS))
    }
    return [_name(frame, table.sets[row]) for row in rows], items, used > _SETS


def _name(frame: Frame, bitmask: int) -> str:
    labels = frame.from_bitmask(bitmask)
    if len(labels) in (0, len(frame)):
        return "Ω" if labels else "∅"
    shown = [str(label) if str(label).isprintable() else repr(label) for label in labels[:_LABELS]]
    if len(labels) > _LABELS:
        shown.append(f"… {len(labels) - _LABELS} more")
    return "{" + ", ".join(shown) + "}"


def _number(log_mass: float) -> str:
    if -np.inf < log_mass < -700:  # too small for a float, but not zero
        return f"exp({log_mass:.6g})"
    return f"{math.exp(log_mass):.4g}"
