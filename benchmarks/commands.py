"""What the commands cost, over importing the libraries that they rest on, or over another version.

    python benchmarks/commands.py [starts] [workers]
    python benchmarks/commands.py --against FOLDER [--rounds N] ["COMMAND" ...]

`starts` compares processor time. `workers` compares time on the clock, so it needs two idle cores.

`--against` takes a folder with another version's source, as `git worktree add` makes, and compares
processor time. Both versions run from bytecode, as when installed. Without commands it times each
kind, and `run` and `compare` on all of that version's scenarios: about ten minutes a round.
"""

import argparse
import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

HERE = Path(__file__).parents[1]
ROUNDS = 5
IMPORTS = {
    "the modules in use": "import pandas, scipy.optimize, scipy.stats, scipy.spatial, "
    "sklearn.neighbors, matplotlib.pyplot",
    "the four main modules": "import pandas, scipy.optimize, sklearn.neighbors, matplotlib.figure",
    "the bare packages": "import pandas, scipy, sklearn, matplotlib",
}
COMMANDS = ("run air_picture --jobs 1", "check air_picture", "examples", "--help")
STUDIES = [f"compare clean --runs {runs} --strategies dempster" for runs in (5000, 20_000)]
OTHER_KINDS = (
    "check air_picture",
    "combine deng2004",
    "train fan --out fan.fsim --overwrite --jobs 1",
    "recognise fan.fsim fan.tomorrow.csv",
    "sweep clean --vary fusion.risk=0.05,0.1 --runs 200 --jobs 1",
    "design airfield --runs 200 --jobs 1",
)


def spent(*arguments, source=HERE, folder=None):
    """Seconds of processor time, and on the clock, of Python with these arguments."""
    environment = os.environ | {"PYTHONPATH": str(source)}
    with tempfile.TemporaryDirectory() as empty:
        line = [sys.executable, *arguments]
        before, start = os.times(), time.perf_counter()
        subprocess.run(line, cwd=folder or empty, env=environment, check=True, capture_output=True)
        after, end = os.times(), time.perf_counter()
    user = after.children_user - before.children_user
    return user + after.children_system - before.children_system, end - start


def command(line, **where):
    return spent("-m", "fusion_sim", *line.split(), **where)


def against(other, lines, rounds):
    """The versions take turns. The quickest round counts, since a busy machine only adds time."""
    names = sorted(file.stem for file in other.glob("scenarios/*.yaml"))
    studies = [f"{kind} {name} --jobs 1" for kind in ("run", "compare") for name in names]
    with tempfile.TemporaryDirectory() as theirs, tempfile.TemporaryDirectory() as ours:
        versions = [{"source": other, "folder": theirs}, {"source": HERE, "folder": ours}]
        for where in versions:
            compileall.compile_dir(where["source"] / "fusion_sim", quiet=1)
            command("examples fan", **where)  # for its recordings
        print("| command | seconds there | seconds here | ratio |\n|---|---|---|---|")
        for line in lines or [*OTHER_KINDS, *studies]:
            turns = [[command(line, **where)[0] for where in versions] for _ in range(rounds)]
            there, here = map(min, zip(*turns, strict=True))
            print(f"| `{line}` | {there:.1f} | {here:.1f} | {here / there:.2f} |", flush=True)


def starts():
    """Each round takes every measure, so that a slow spell of the machine falls on all alike."""
    rounds = [
        {name: spent("-c", code)[0] for name, code in IMPORTS.items()}
        | {line: command(line)[0] for line in COMMANDS}
        for _ in range(ROUNDS)
    ]
    print(f"| command | seconds | {' | '.join(f'over importing {name}' for name in IMPORTS)} |")
    print("|---" * (2 + len(IMPORTS)) + "|")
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
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("chosen", nargs="*")
    parser.add_argument("--against", type=Path)
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    if options.against is None:
        sections = {each.__name__: each for each in (starts, workers)}
        for name in options.chosen or sections:
            sections[name]()
    elif (options.against / "fusion_sim").is_dir():
        against(options.against.resolve(), options.chosen, options.rounds)
    else:  # Python would find the installed version, and compare that
        parser.error(f"{options.against} holds no fusion_sim")
