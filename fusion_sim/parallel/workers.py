"""Where tasks run: in this process, on its cores through joblib, or on a Dask cluster."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache, partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Self, TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from joblib.externals.loky.process_executor import TerminatedWorkerError
from threadpoolctl import ThreadpoolController

from fusion_sim.core.errors import InputError
from fusion_sim.parallel.importing import import_for_good, safe_path_for_new_processes

if TYPE_CHECKING:
    from fusion_sim.parallel.cluster import Cluster

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]  # a stage, and how much of how much is done

MOST_THREADS = 4  # more would only wait for the interpreter lock


class Workers:
    """Runs tasks in any order, each on one thread, so that results do not depend on where."""

    def __init__(
        self,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Progress | None = None,
        *,
        threads: bool = False,
    ) -> None:
        """`threads` start at once but scale less well than processes, so they suit short work."""
        if jobs == 0:
            raise InputError("jobs must be 1 or more, or -1 for every core")
        self.jobs: int = effective_n_jobs(-1 if jobs is None else jobs)
        self.scheduler, self.threads = scheduler, threads
        self.progress: Progress = progress or (lambda stage, done, total: None)
        self._cluster: Cluster | None = None
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        if self.scheduler is not None:
            self._cluster = self._exits.enter_context(_connect(self.scheduler))
        self._exits.enter_context(safe_path_for_new_processes())
        self._exits.enter_context(_explaining_a_kill())
        self._exits.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", r"\d+ tasks", module="joblib")  # cancelled by Ctrl-C
        self._exits.enter_context(_thread_pools().limit(limits=1))
        return self

    def __exit__(self, *exception: Any) -> None:
        self._exits.__exit__(*exception)

    def each(
        self, function: Callable[[Shared, Task], Result], shared: Shared, tasks: Sequence[Task]
    ) -> Iterator[tuple[int, Result]]:
        """`function(shared, task)` with the task's index, as each is finished."""
        if self._cluster is not None:
            return self._cluster.each(partial(_call, function), shared, tasks)
        if self.jobs == 1 or len(tasks) < 2:
            return ((index, function(shared, task)) for index, task in enumerate(tasks))
        finished: Iterator[tuple[int, Result]] = self._parallel()(
            delayed(_call)(function, shared, index, task) for index, task in enumerate(tasks)
        )
        return finished

    def map(
        self,
        stage: str,
        function: Callable[[Shared, Task], Result],
        shared: Shared,
        tasks: Sequence[Task],
    ) -> list[Result]:
        """All the results in the tasks' order, with progress reported under `stage`."""
        results: dict[int, Result] = {}
        if tasks:
            self.progress(stage, 0, len(tasks))
        for index, result in self.each(function, shared, tasks):
            results[index] = result
            self.progress(stage, len(results), len(tasks))
        return [results[index] for index in range(len(tasks))]

    @contextmanager
    def importing(self, module: str) -> Iterator[None]:
        """Start the workers and let them import `module` meanwhile. joblib keeps them for later."""
        with safe_path_for_new_processes():
            started = self._parallel()(delayed(import_for_good)(module) for _ in range(self.jobs))
            yield
            with _explaining_a_kill():
                list(started)

    def _parallel(self) -> Parallel:
        return Parallel(
            min(self.jobs, MOST_THREADS) if self.threads else self.jobs,
            # Named here, since one that the caller has configured may not yield results one by one.
            backend="threading" if self.threads else "loky",
            prefer=None,
            require=None,
            return_as="generator_unordered",
            batch_size=1,
            max_nbytes=None,
        )


def _call(function: Any, shared: Any, index: int, task: Any) -> tuple[int, Any]:
    _thread_pools().limit(limits=1)
    return index, function(shared, task)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def _explaining_a_kill() -> Iterator[None]:
    try:
        yield
    except TerminatedWorkerError as error:
        raise ChildProcessError(
            "a worker process was killed, most likely for lack of memory; try fewer --jobs"
        ) from error


def _connect(address: str) -> AbstractContextManager["Cluster"]:
    if find_spec("distributed") is None:
        raise InputError("a scheduler needs Dask: install fusion-sim with its `dask` extra")
    from fusion_sim.parallel.cluster import connect

    return connect(address)
