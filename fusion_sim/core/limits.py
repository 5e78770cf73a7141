"""The largest input that is accepted. Each limit is far above real use."""

SCENARIO_BYTES = 2_000_000
VALUES = 200_000  # in a scenario, with every alias written out
NESTING = 20
NAME_LENGTH = 200
MAGNITUDE = 1e30  # its square is still a float, and it fits a float32
SECONDS = 1e10  # sums of many such times still fit the clock's 64 bits

CLASSES = 200  # beyond it, a comparison's time and memory grow faster than the number
CATEGORIES = 64
REQUIREMENTS = 20
CONDITIONS = 50
CORNERS = 1_000  # of a line or a polygon
PRICED_SENSORS = 30
DESIGN_TARGETS = 500_000  # runs times targets
SENSORS = 1_000
TARGETS = 1_000
REPORTS_PER_RUN = 20_000_000
ESTIMATES_PER_RUN = 2_000_000
LIBRARY_SAMPLES = 1_000_000  # per sensor

TABLE_BYTES = 200_000_000  # unpacked
TABLE_CELLS = 20_000_000  # in a file, and in the looks of all files
TITLE_ROWS = 100  # above a table's header
WINDOW_OVERLAP = 100  # steps to a window

RECOGNISER_BYTES = 2_000_000_000  # unpacked
LINE_BYTES = 1_000_000  # in a stream
STREAM_TARGETS = 10_000  # at once
WINDOW_SAMPLES = 1_000_000  # in a stream
CLUTTER = 1000  # false reports of one look, on average
