"""`recognise FILE -`: JSON lines in, and JSON lines out."""

import json
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Lock, Thread
from typing import BinaryIO

from fusion_sim.core import limits
from fusion_sim.core.errors import InputError
from fusion_sim.core.problems import printable
from fusion_sim.live import LiveRecogniser, state
from fusion_sim.live.records import Record
from fusion_sim.live.scan_stream import ScanFollower
from fusion_sim.live.stream import LineWarning, StreamFollower

_SAVE_SECONDS, _SAVE_SHARE = 0.2, 0.05  # between saves at least, and of the time at most


def follow(live: LiveRecogniser, path: Path | None) -> bool:
    """A faulty line is reported and passed over. Returns whether there was none.

    With a `path`, the tracks start from the state there and are kept there.
    """
    follower = ScanFollower(live) if live.centre.tracking else StreamFollower(live)
    reporter = _Reporter()
    if path is not None and path.is_file() and path.stat().st_size:
        follower.load_state(path)
    with warnings.catch_warnings(action="always"), _Keeper(follower, path) as keeper:
        warnings.showwarning = reporter.show
        for reporter.line, line in enumerate(_lines(sys.stdin.buffer), start=1):
            with keeper.changing():
                reporter.answer(_answers(follower, line, reporter.line))
        if path is None:
            reporter.answer(follower.finish())
    return reporter.is_sound


class _Reporter:
    def __init__(self) -> None:
        self.line, self.is_sound = 0, True

    def answer(self, estimates: Iterable[Record]) -> None:
        try:
            for estimate in estimates:
                print(json.dumps(estimate), flush=True)
        except InputError as error:
            self.show(LineWarning(self.line, str(error)))

    def show(self, message: Warning | str, *_: object, **__: object) -> None:
        kind, line = "warning", self.line
        if isinstance(message, LineWarning):
            kind, line, self.is_sound = "error", message.line or line, False
        print(f"{kind}: line {line}: {printable(message)}", file=sys.stderr)


class _Keeper:
    """Saves the state soon after each line, also while the stream is silent, and at the end."""

    def __init__(self, follower: StreamFollower | ScanFollower, path: Path | None) -> None:
        self.follower, self.path = follower, path
        self._lock, self._ended, self._thread = Lock(), Event(), Thread(target=self._keep)
        self._is_saved, self._is_whole = False, True
        self._failure: Exception | None = None

    def __enter__(self) -> "_Keeper":
        if self.path is not None:
            self._save()  # so that a place that cannot be written is refused at once
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self.path is not None:
            self._ended.set()
            self._thread.join()
            self._save()

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Around one line. If that is interrupted, the last state that was saved stands."""
        if self._failure:
            raise self._failure
        with self._lock:
            self._is_saved = self._is_whole = False
            yield
            self._is_whole = True

    def _keep(self) -> None:
        wait = _SAVE_SECONDS
        while not self._ended.wait(wait) and not self._failure:
            start = time.thread_time()
            try:
                self._save()
            except (OSError, InputError) as error:
                self._failure = error
            wait = max(_SAVE_SECONDS, (time.thread_time() - start) / _SAVE_SHARE)

    def _save(self) -> None:
        with self._lock:
            if self.path is None or self._is_saved or not self._is_whole:
                return
            content, self._is_saved = self.follower.state(), True
        state.write(self.path, content)


def _answers(follower: StreamFollower | ScanFollower, line: bytes, number: int) -> Iterator[Record]:
    if len(line) > limits.LINE_BYTES:
        raise InputError(f"it is longer than {limits.LINE_BYTES:,} bytes")
    if line.strip():
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise InputError(f"it is not JSON: {getattr(error, 'msg', error)}") from None
        yield from follower.take(record, number)


def _lines(stream: BinaryIO) -> Iterator[bytes]:
    """Of a line that is too long, only enough to show that it is."""
    while line := stream.readline(limits.LINE_BYTES + 1):
        rest = line
        while len(rest) > limits.LINE_BYTES and not rest.endswith(b"\n"):
            rest = stream.readline(limits.LINE_BYTES + 1)
        yield line
