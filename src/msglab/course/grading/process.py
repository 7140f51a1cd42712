"""Starting a worker with no credentials, timing its steps, and ending all that it started."""

import contextlib
import json
import multiprocessing
import os
import signal
import site
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import psutil

from ..kernel import HEADLESS
from .job import Job, Verdict

START_SECONDS = 600  # on the clock, for a worker to start and load the libraries
IMPORT_SECONDS = 120  # for one import statement, whatever the timeout
CHECK_SECONDS = 15  # beyond the timeout, so that check() can stop an answer and say why
MOST_MEMORY = 2 * 2**30
# A submission's environment is these and nothing else, so it holds no credential of any kind.
_PASSED_ON = ("PATH", "PYTHONPATH", "LANG", "LC_ALL", "SYSTEMROOT", "TMPDIR", "TEMP", "TMP")
_HOMES = ("HOME", "USERPROFILE", "APPDATA")

if sys.platform == "linux":
    _CONTEXT = multiprocessing.get_context("forkserver")
else:  # Windows cannot fork, and the libraries of macOS do not survive it
    _CONTEXT = multiprocessing.get_context("spawn")


class Fault(Exception):
    """A failure of ours or of the machine, which says nothing about the student's work."""


@dataclass
class Run:
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    step: str = ""  # the last that began
    stopped: str = ""  # why that step did not end, if it did not
    crashed: bool = False
    seconds: float = 0


@dataclass
class Workers:
    scratch: Path
    timeout: float
    closing: threading.Event = field(default_factory=threading.Event)

    def run(self, job: Job, seconds: float) -> Run:
        """Once through the notebook, in an empty folder that is also its home."""
        if self.closing.is_set():
            raise Fault("grading was stopped")
        try:
            with TemporaryDirectory(dir=self.scratch, ignore_cleanup_errors=True) as home:
                return self._run_in(home, job, seconds)
        except (OSError, EOFError) as error:
            raise Fault(f"no process could be run: {error}") from error

    def _run_in(self, home: str, job: Job, seconds: float) -> Run:
        environment = os.environ | dict.fromkeys(_HOMES, home) | {"MSGLAB_COURSE": job.course}
        ours, theirs = _CONTEXT.Pipe(duplex=False)
        with ours, theirs:
            worker = _CONTEXT.Process(target=_work, args=(job, environment, theirs))
            worker.start()
            assert worker.pid
            try:
                theirs.close()
                return self._watch(worker.pid, ours, seconds)
            finally:
                _end(worker.pid)
                worker.join()

    def _watch(self, pid: int, worker: Connection, seconds: float) -> Run:
        run, began, limit = Run(), 0.0, 0.0
        deadline = time.monotonic() + START_SECONDS
        try:
            meter = _Meter(psutil.Process(pid))
            while not self.closing.is_set():
                message = json.loads(worker.recv_bytes()) if worker.poll(0.1) else {}
                match message:
                    case {"step": step, "kind": kind}:
                        run.step, began, limit = step, meter.read(), self._limit(kind)
                        deadline = time.monotonic() + START_SECONDS + 10 * limit
                    case {"verdict": verdict}:
                        run.verdicts[verdict["exercise"]] = Verdict(**verdict)
                    case {"note": note}:
                        run.notes.append(note)
                    case {"fault": fault}:
                        raise Fault(fault)
                    case {"finished": True}:
                        return run
                if time.monotonic() > deadline:
                    raise Fault(f"the machine was too slow at {run.step or 'the start'}")
                run.seconds = meter.read()
                if run.step and (run.seconds - began > limit or run.seconds > seconds):
                    run.stopped = f"timed out after {run.seconds - began:.0f} s"
                    return run
                if run.step and meter.process.memory_info().rss > MOST_MEMORY:
                    run.stopped = f"took more than {MOST_MEMORY // 2**30} GB of memory"
                    return run
        except (EOFError, psutil.NoSuchProcess):
            if not run.step:
                raise Fault("the process ended before the notebook began") from None
            run.stopped, run.crashed = "crashed", True
            return run
        raise Fault("grading was stopped")

    def _limit(self, kind: str) -> float:
        return self.timeout + {"import": IMPORT_SECONDS, "check": CHECK_SECONDS, "code": 0}[kind]


class _Meter:
    """The seconds that a process has spent working or sleeping, but not waiting for the machine."""

    def __init__(self, process: psutil.Process) -> None:
        self.process = process
        self._asleep = 0.0
        self._start = self._last = time.monotonic()

    def read(self) -> float:
        now = time.monotonic()
        if sys.platform != "linux":  # elsewhere, a process that sleeps is reported as running
            return now - self._start
        if self.process.status() == psutil.STATUS_SLEEPING:
            self._asleep += min(now - self._last, 0.2)  # a longer gap was our own wait
        self._last = now
        used = self.process.cpu_times()
        return float(used.user + used.system + self._asleep)


def _work(job: Job, environment: dict[str, str], grader: Connection) -> None:
    from .worker import main  # the grader itself needs none of its libraries

    main(job, environment, grader)


def _end(pid: int) -> None:
    family = []
    with contextlib.suppress(psutil.Error):
        family.append(psutil.Process(pid))
        family += family[0].children(recursive=True)
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(pid, signal.SIGKILL)  # this also finds those whose parent has ended
    for process in family:
        with contextlib.suppress(psutil.Error):
            process.kill()


@contextlib.contextmanager
def workers(timeout: float) -> Iterator[Workers]:
    """Meanwhile this process has the workers' environment, since that is what they inherit."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        Path(scratch, ".env").touch()  # the search for one ends here
        environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        environment |= dict.fromkeys((*_HOMES, "MPLCONFIGDIR"), scratch) | HEADLESS
        environment |= {"MSGLAB_BACKEND": "simulator", "MPLBACKEND": "agg"}
        environment |= {"PYTHONUSERBASE": site.getuserbase()}
        _CONTEXT.set_forkserver_preload([f"{__package__}.preload"])
        with mock.patch.dict(os.environ, environment, clear=True):
            yield Workers(Path(scratch), timeout)
