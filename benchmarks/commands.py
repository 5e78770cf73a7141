"""What the commands cost, over importing the libraries that they rest on.

    python benchmarks/commands.py [starts] [workers]

`starts` compares processor time. `workers` compares time on the clock, so it needs two idle cores.
"""

import os
import subprocess
import sys
import tempfile
import time
from statistics import median

ROUNDS = 5
IMPORTS = {
    "the modules in use": "import pandas, scipy.optimize, scipy.stats, scipy.spatial, "
    "sklearn.neighbors, matplotlib.pyplot",
    "the bare packages": "import pandas, scipy, sklearn, matplotlib",
}
COMMANDS = ("run air_picture --jobs 1", "check air_picture", "examples", "--help")
STUDIES = [f"compare clean --runs {runs} --strategies dempster" for runs in (5000, 20_000)]


def spent(*arguments):
    """Seconds of processor time, and on the clock, of Python with these arguments."""
    with tempfile.TemporaryDirectory() as folder:
        before, start = os.times(), time.perf_counter()
        subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
        after, end = os.times(), time.perf_counter()
    user = after.children_user - before.children_user
    return user + after.children_system - before.children_system, end - start


def command(line):
    return spent("-m", "fusion_sim", *line.split())


def starts():
    """Each round takes every measure, so that a slow spell of the machine falls on all alike."""
    rounds = [
        {name: spent("-c", code)[0] for name, code in IMPORTS.items()}
        | {line: command(line)[0] for line in COMMANDS}
        for _ in range(ROUNDS)
    ]
    print(f"| command | seconds | {' | '.join(f'over importing {name}' for name in IMPORTS)} |")
    print("|---|---|---|---|")
    for line in COMMANDS:
        ratios = [median(each[line] / each[name] for each in rounds) for name in IMPORTS]
        figures = [median(each[line] for each in rounds), *ratios]
        print(f"| `{line}` | {' | '.join(f'{figure:.2f}' for figure in figures)} |")


def workers():
    for study in STUDIES:
        pairs = [[command(f"{study} --jobs {jobs}")[1] for jobs in (1, 2)] for _ in range(3)]
        one, two = map(min, zip(*pairs, strict=True))
        print(f"`{study}`, two workers over one: {one / two:.2f} ({two:.1f} s against {one:.1f} s)")


if __name__ == "__main__":
    sections = {each.__name__: each for each in (starts, workers)}
    for name in sys.argv[1:] or sections:
        sections[name]()
