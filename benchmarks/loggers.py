"""Memory as input grows: ten times the files, and a stream of 50 Hz left running for a day.

OMP_NUM_THREADS=1 uv run python benchmarks/loggers.py [files|stream] [HOURS]

Each measure is of a process of its own. The peers are pandas, which only reads the same files
into one frame, and `json.loads` of the same lines. The stream's memory is read on Linux.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

RATE, FILE_SECONDS = 50, 600
RNG = np.random.default_rng(0)
COMMAND = [sys.executable, "-m", "fusion_sim"]
SCENARIO = """\
data: {file: "{label}_*.csv", time: t, folds: 2}
sensors: [{name: shaker, columns: [x, y, z], window: 2}]
fusion: {risk: 0.2}
"""
PANDAS = "import glob, pandas; pandas.concat(map(pandas.read_csv, glob.glob('*.csv')))"


def samples(start: float, seconds: float, label: int) -> pd.DataFrame:
    t = start + np.arange(round(seconds * RATE)) / RATE
    tone = np.sin(2 * np.pi * (3 + 4 * label) * t)[:, None]
    values = pd.DataFrame(tone + RNG.normal(size=(len(t), 3)), columns=list("xyz"))
    return values.assign(t=t).round(3)


def write_files(folder: Path, count: int, seconds: float) -> None:
    (folder / "logs.yaml").write_text(SCENARIO)
    for number in range(count):
        name = f"{('slow', 'fast')[number % 2]}_{number}.csv"
        samples(0, seconds, number % 2).to_csv(folder / name, index=False)


def cost(process: subprocess.Popen[bytes]) -> tuple[float, float]:
    """Its processor seconds and its peak megabytes."""
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def files(folder: Path) -> None:
    peaks = []
    for count in (28, 280):
        write_files(folder, count, FILE_SECONDS)
        size = sum(file.stat().st_size for file in folder.glob("*.csv")) / 1e6
        own, peer = (
            cost(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL))
            for command in ([*COMMAND, "check", "logs.yaml"], [sys.executable, "-c", PANDAS])
        )
        print(
            f"{count} files, {size:.0f} MB: `check` takes {own[1]:.0f} MB and {own[0]:.1f} s, "
            f"{own[1] / peer[1]:.2f} and {own[0] / peer[0]:.1f} times pandas"
        )
        peaks.append(own[1])
    print(f"Ten times the files take {peaks[1] / peaks[0]:.2f} times the memory")


def stream(folder: Path, hours: int) -> None:
    write_files(folder, 12, 40)
    subprocess.run(
        [*COMMAND, "train", "logs.yaml", "--out", "r.fsim", "--jobs", "1"], cwd=folder, check=True
    )
    command = [*COMMAND, "recognise", "r.fsim", "-", "--state", "state"]
    process = subprocess.Popen(
        command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
    )
    assert process.stdin is not None
    resident = []
    for hour in range(hours):
        text = samples(3600 * hour, 3600, hour % 2).to_json(orient="records", lines=True)
        process.stdin.write(text.encode())
        pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
        resident.append(pages * os.sysconf("SC_PAGE_SIZE") / 2**20)
    process.stdin.close()
    seconds, _ = cost(process)
    lines, start = text.splitlines(), time.process_time()
    for line in lines:
        json.loads(line)
    ratio = seconds / hours / (time.process_time() - start)
    print(f"{resident[0]:.0f} MB after one hour, and {resident[-1]:.0f} MB after {hours}")
    print(f"{1e6 * seconds / hours / len(lines):.0f} µs a line, {ratio:.0f} times json.loads")


if __name__ == "__main__":
    asked = sys.argv[1:2] or ["files", "stream"]
    if "files" in asked:
        with tempfile.TemporaryDirectory() as folder:
            files(Path(folder))
    if "stream" in asked:
        with tempfile.TemporaryDirectory() as folder:
            stream(Path(folder), int(sys.argv[2]) if len(sys.argv) > 2 else 24)
