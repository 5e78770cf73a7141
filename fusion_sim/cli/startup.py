"""Starting quickly. Importing the scientific libraries is most of a short command's time."""

import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from fusion_sim.cli.progress import waiting
from fusion_sim.parallel.importing import import_for_good, safe_path_for_new_processes

if TYPE_CHECKING:
    from fusion_sim.scenario import Scenario


def keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it reuses the memory of smaller arrays.

    Until then it gives each back to the system, and the next pays for fresh pages.
    """
    bytes(30_000_000)


def read_scenario(source: str) -> "Scenario":
    """Called before the slow imports, so that a wrong file is refused at once."""
    with waiting("Reading the scenario"):
        keep_freed_memory()
        import_for_good("fusion_sim.scenario")
        from fusion_sim.scenario import load_scenario

        return load_scenario(source)


def import_engine() -> None:
    """Import what makes results."""
    keep_freed_memory()
    import_for_good("fusion_sim.experiment")


def import_report() -> None:
    """Import what makes results, and what draws and writes them."""
    import_engine()
    import_for_good("fusion_sim.report")


def start_workers(jobs: int | None, scheduler: str | None) -> None:
    """As `import_report`, while the worker processes get ready too."""
    from fusion_sim.parallel.workers import Workers

    workers = Workers(jobs, scheduler)
    if workers.jobs == 1 or scheduler is not None or _started_a_fork_server():
        import_report()
    else:
        with workers.importing("fusion_sim.experiment"):
            import_report()


def _started_a_fork_server() -> bool:
    """One process then imports for all the workers, which start as copies of it."""
    if sys.platform != "linux":  # elsewhere, system libraries may not survive a fork
        return False
    from multiprocessing import forkserver

    from joblib.externals.loky.backend.context import set_start_method

    forkserver.set_forkserver_preload(["fusion_sim.cli.preload"])
    # The server inherits this, so Ctrl-C reaches only the command, which stops its workers.
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        # The server needs a socket in the temporary folder, which may be refused.
        with suppress(OSError), safe_path_for_new_processes():
            forkserver.ensure_running()
            set_start_method("forkserver", force=True)
            return True
    finally:
        signal.signal(signal.SIGINT, on_interrupt)
    return False
