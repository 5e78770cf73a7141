"""From files as people save them to one table of looks.

`reading` reads labelled recordings, and `unlabelled` new ones. They need pandas, which is slow to
import, so they are not imported here.
"""

from fusion_sim.recordings.account import describe, warnings
from fusion_sim.recordings.layout import Feed, Layout
from fusion_sim.recordings.table import Table

__all__ = ["Feed", "Layout", "Table", "describe", "warnings"]
