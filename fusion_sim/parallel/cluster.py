"""Tasks on a Dask cluster.

joblib's Dask backend would not do: it scatters large arguments, which are lost with their worker.
"""

import asyncio
import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from queue import Empty, SimpleQueue
from typing import Any

from distributed import Client, KilledWorker
from distributed.client import ClosedClientError
from distributed.comm.core import CommClosedError

from fusion_sim.core.errors import InputError

CONNECT_SECONDS = 10
WATCH_SECONDS = 2
_PACKAGE = "fusion-sim"


class Cluster:
    """A scheduler and its workers, which are checked as they join."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._workers: set[str] | None = None
        try:
            installed = client.run_on_scheduler(version, _PACKAGE)
        except PackageNotFoundError as error:
            installed = error
        _require_package(f"scheduler at {address}", installed)
        self._watch()

    def each(
        self, function: Callable[..., Any], shared: Any, tasks: Sequence[Any]
    ) -> Iterator[Any]:
        """`function(shared, index, task)` for every task, as each is finished."""
        # A task, not scattered data: the scheduler can make it again when a worker is lost.
        sent = self._client.submit(_Parcel(shared), pure=False)
        submit = partial(self._client.submit, _open_and_call, _Parcel(function), sent, pure=False)
        pending = {submit(index, _Parcel(task)) for index, task in enumerate(tasks)}
        finished: SimpleQueue[Any] = SimpleQueue()
        for future in pending:
            future.add_done_callback(finished.put)
        while pending:
            with suppress(Empty):
                future = finished.get(timeout=WATCH_SECONDS)
                pending.remove(future)
                yield future.result()
            self._watch()

    def _watch(self) -> None:
        if self._client.status != "running":
            raise CommClosedError
        workers = set(self._client.nthreads())
        if not workers and workers != self._workers:
            logging.getLogger(__name__).warning(
                f"The Dask scheduler at {self._address} has no worker, so the study waits for one. "
                f"A worker needs {_PACKAGE} {version(_PACKAGE)}."
            )
        if new := list(workers - (self._workers or set())):
            answers = self._client.run(version, _PACKAGE, workers=new, on_error="return")
            for worker, installed in answers.items():
                _require_package(f"worker at {worker}", installed)
        self._workers = workers


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """The cluster at `address`. Its failures become errors that give their cause."""
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    for name in ("distributed.client", "distributed.batched"):
        logging.getLogger(name).addFilter(_is_no_lost_connection)
    with client:
        try:
            yield Cluster(client, address)
        except KilledWorker as error:
            raise ChildProcessError(
                "several Dask workers died on the same task; they may have too little memory"
            ) from error
        except (CancelledError, ClosedClientError, CommClosedError) as error:
            raise ConnectionError(f"lost the Dask scheduler at {address}") from error


def _is_no_lost_connection(record: logging.LogRecord) -> bool:
    """Dask logs long tracebacks about a lost scheduler, which `connect` reports in a sentence."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, asyncio.CancelledError | CommClosedError)


def _require_package(who: str, installed: str | Exception) -> None:
    """Refuse a missing or different version. Other errors come from a worker that has left."""
    if isinstance(installed, PackageNotFoundError):
        raise InputError(f"the Dask {who} lacks {_PACKAGE}; install {version(_PACKAGE)} there")
    if isinstance(installed, str) and installed != version(_PACKAGE):
        raise InputError(f"the Dask {who} has {_PACKAGE} {installed}, not {version(_PACKAGE)}")


class _Parcel:
    """Keeps Dask from searching a value for tasks, or taking its dataclasses apart."""

    def __init__(self, content: Any) -> None:
        self.content = content

    def __call__(self) -> "_Parcel":
        return self


def _open_and_call(function: _Parcel, shared: _Parcel, index: int, task: _Parcel) -> Any:
    return function.content(shared.content, index, task.content)
