"""Running a learner's code so that a mistake in it cannot flood or hang the notebook."""

import contextlib
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from itertools import takewhile
from types import FrameType
from typing import Any
from unittest import mock

from .cases import Runaway


class TooSlow(Runaway):
    pass


def contained(function: Callable[[], object], seconds: float) -> object:
    """Call it with no output, no real sleeping, and a time limit where there are signals."""
    sleep, caller = time.sleep, threading.current_thread()

    def skip_sleep(seconds: float) -> None:
        if threading.current_thread() is not caller:
            sleep(seconds)

    with contextlib.ExitStack() as stack:
        nowhere = stack.enter_context(open(os.devnull, "w", encoding="utf-8", errors="replace"))
        stack.enter_context(contextlib.redirect_stdout(nowhere))
        stack.enter_context(contextlib.redirect_stderr(nowhere))
        if "IPython" in sys.modules and (shell := sys.modules["IPython"].get_ipython()):
            for method in ("publish", "clear_output"):  # display() goes round sys.stdout
                stack.enter_context(mock.patch.object(shell.display_pub, method, _ignore))
        stack.enter_context(mock.patch("time.sleep", skip_sleep))
        if hasattr(signal, "setitimer") and caller is threading.main_thread():
            alarm = _Alarm(seconds)
            stack.callback(alarm.unhook)
            stack.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, alarm))
            previous = signal.setitimer(signal.ITIMER_REAL, seconds, 0.05)
            stack.callback(signal.setitimer, signal.ITIMER_REAL, *previous)
        return _call(function)


def _call(function: Callable[[], object]) -> object:
    return function()  # the alarm strikes only inside this frame, and so never in the clean-up


def _ignore(*_: object, **__: object) -> None:
    pass


class _Alarm:
    """Raises into an answer until it ends, even if its loop has a bare `except:`.

    Such a loop swallows whatever is raised inside its `try`, and that is where a signal finds it.
    So from the second signal on, the answer's own lines are traced and raise too: the `except:`
    line is outside the `try`. Python drops a trace function that raises, so a profile function
    puts it back at the next call or return.
    """

    def __init__(self, seconds: float) -> None:
        self._why = f"it was still running after {seconds:g} seconds"
        self._before = sys.gettrace(), sys.getprofile()
        self._signals = self._grace = 0

    def __call__(self, _: int, frame: FrameType | None) -> None:
        if frame is None or not _inside(frame):
            return
        self._signals += 1
        if self._signals > 1:
            self._grace = self._signals % 16  # lines let through, to get out of a `try` in a `try`
            sys.setprofile(self._hook)
        raise TooSlow(self._why)

    def unhook(self) -> None:
        if self._signals > 1:
            sys.setprofile(self._before[1])
            sys.settrace(self._before[0])

    def _hook(self, frame: FrameType, *_: object) -> None:
        for own in _answer_frames(frame):
            own.f_trace = self._trace
        sys.settrace(_ignore)

    def _trace(self, frame: FrameType, event: str, _: object) -> Any:
        if event == "line":
            self._grace -= 1
            if self._grace < 0:
                raise TooSlow(self._why)
        return self._trace


def _inside(frame: FrameType) -> list[FrameType]:
    """The frames that `_call` has led to, innermost first."""
    stack = [each for each, _ in traceback.walk_stack(frame)]
    inside = list(takewhile(lambda each: each.f_code is not _call.__code__, stack))
    return inside if len(inside) < len(stack) else []


def _answer_frames(frame: FrameType) -> list[FrameType]:
    """Those of the learner's module, which is the first that is not ours."""
    theirs = [f for f in _inside(frame) if not f.f_globals.get("__name__", "").startswith("msglab")]
    return [f for f in theirs if f.f_globals is theirs[-1].f_globals]
