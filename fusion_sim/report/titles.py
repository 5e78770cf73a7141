"""What was run, in one line, for the head of a report and the titles of its figures."""

from collections.abc import Sequence

from fusion_sim.core.problems import counted
from fusion_sim.experiment import Classification, Comparison, Design, Run, Sweep
from fusion_sim.report.wording import stated_risk
from fusion_sim.scenario import Scenario


def of_run(run: Run) -> str:
    if run.number is None:
        which = counted(
            len(run.timelines), "new row" if run.scenario.is_one_look else "new episode"
        )
    elif run.episode is None:
        which = f"run {run.number}"
    else:
        which = f"run {run.number}, episode {run.episode}"
    return _with_settings(f"strategy {run.strategy}, {which}", run.scenario)


def of_comparison(comparison: Comparison) -> str:
    runs = counted(comparison.n_runs, "run")
    if comparison.n_units is not None:
        runs += f" on {counted(comparison.n_units, comparison.unit)}"
    return _with_settings(runs, comparison.scenario)


def of_classification(result: Classification) -> str:
    rows = counted(result.n_runs // result.repeats, "row")
    return f"{rows}, {protocol(result.scenario)}, seed {result.scenario.seed}"


def protocol(scenario: Scenario) -> str:
    """How a scenario's strategies are tested."""
    if not scenario.is_one_look or (data := scenario.data) is None:
        return "at the end of each run"
    how = "a fixed split" if data.split else f"{data.folds}-fold cross-validation"
    if data.repeats > 1:
        how += f" repeated {data.repeats} times"
    return how + " with corrupted test rows" * (data.corruption is not None)


def of_sweep(sweep: Sweep) -> str:
    return _with_settings(f"sweep of {', '.join(sweep.keys)}", sweep.scenario, sweep.keys)


def of_design(design: Design) -> str:
    suites, runs = counted(len(design.suites), "suite"), counted(design.n_runs, "run")
    return _with_settings(f"{suites} on {runs}, strategy {design.strategy}", design.scenario)


def _with_settings(what: str, scenario: Scenario, swept: Sequence[str] = ()) -> str:
    settings = {"seed": f"seed {scenario.seed}", "fusion.risk": f"risk {stated_risk(scenario)}"}
    fixed = [text for key, text in settings.items() if key not in swept]
    return ", ".join([what, *fixed])
