"""Multi-sensor target recognition with belief functions.

Names are imported when first used, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fusion_sim.core import notebook as _notebook

if TYPE_CHECKING:
    from fusion_sim.belief import Frame, Mass, TotalConflictError, combine
    from fusion_sim.classify import (
        CorrectedEvidentialKNN,
        EvidentialKNN,
        EvidentialNeuralNetwork,
        PooledEvidentialKNN,
        ProbabilityAdapter,
    )
    from fusion_sim.core.errors import InputError
    from fusion_sim.core.extensions import register
    from fusion_sim.experiment import (
        calibrate,
        compare,
        design,
        recognise,
        run,
        run_many,
        sweep,
        sweep_result,
    )
    from fusion_sim.live import LiveCentre, LiveRecogniser, load_recogniser
    from fusion_sim.report import save, show
    from fusion_sim.scenario import (
        Scenario,
        ScenarioError,
        Strategy,
        bundled_scenarios,
        load_scenario,
        with_values,
    )

_HOMES = {
    "belief": "Frame Mass TotalConflictError combine",
    "classify": "CorrectedEvidentialKNN EvidentialKNN EvidentialNeuralNetwork PooledEvidentialKNN "
    "ProbabilityAdapter",
    "core.errors": "InputError",
    "experiment": "calibrate compare design recognise run run_many sweep sweep_result",
    "core.extensions": "register",
    "live": "LiveCentre LiveRecogniser load_recogniser",
    "report": "save show",
    "scenario": "Scenario ScenarioError Strategy bundled_scenarios load_scenario with_values",
}

__all__ = [
    "CorrectedEvidentialKNN",
    "EvidentialKNN",
    "EvidentialNeuralNetwork",
    "Frame",
    "InputError",
    "LiveCentre",
    "LiveRecogniser",
    "Mass",
    "PooledEvidentialKNN",
    "ProbabilityAdapter",
    "Scenario",
    "ScenarioError",
    "Strategy",
    "TotalConflictError",
    "bundled_scenarios",
    "calibrate",
    "combine",
    "compare",
    "design",
    "load_recogniser",
    "load_scenario",
    "recognise",
    "register",
    "run",
    "run_many",
    "save",
    "show",
    "sweep",
    "sweep_result",
    "with_values",
]

if not TYPE_CHECKING:  # so that type checkers still catch a misspelt name

    def __getattr__(name: str) -> Any:
        for module, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(f"fusion_sim.{module}"), name)
        raise AttributeError(f"module 'fusion_sim' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


def _to_html(result: object) -> str:
    from fusion_sim.report.page.html import notebook  # Matplotlib waits until something is drawn

    return notebook(result)


_notebook.to_html = _to_html
