"""From files as people save them to one table of looks.

`reading` does the work. It needs pandas, so it is not imported here.
"""

from fusion_sim.recordings.layout import Feed, Layout
from fusion_sim.recordings.table import Table

__all__ = ["Feed", "Layout", "Table"]
