"""The laws of tests/laws/test_method.py on many seeds, and how often each fails.

    uv run python benchmarks/laws.py [FIRST:STOP]

A law about an average is one case, over all the seeds.
"""

import os
import sys
from collections import Counter
from pathlib import Path

import pytest

LAWS = Path(__file__).parents[1] / "tests" / "laws" / "test_method.py"


class Outcomes:
    def __init__(self):
        self.cases, self.failures = Counter(), Counter()

    def pytest_runtest_logreport(self, report):
        if report.when == "call":
            law = report.nodeid.partition("::test_")[2].partition("[")[0].replace("_", " ")
            self.cases[law] += 1
            self.failures[law] += report.failed


if __name__ == "__main__":
    os.environ["LAW_SEEDS"], outcomes = [*sys.argv[1:], "4000:4030"][0], Outcomes()
    pytest.main([str(LAWS), "-m", "statistical", "-q", "--tb=line", "-n0"], plugins=[outcomes])
    print("| law | cases | failures |\n|---|---|---|")
    for law, count in outcomes.cases.items():
        print(f"| {law} | {count} | {outcomes.failures[law]} |")
