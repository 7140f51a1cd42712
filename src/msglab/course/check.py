"""check(): run a learner's answer on the cases of its exercise, and say what happened."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any
from unittest import mock

from ..api.markup import GREEN, GREY, RED, card, escape, prose
from .cases import EXERCISES, Answer, Case, Runaway

SECONDS = 5  # for one case, which normally takes milliseconds
_ENDLESS = "Every loop needs a way out: count the turns or the attempts, and stop at a limit."


@dataclass
class Result:
    case: Case
    passed: bool
    happened: str = ""
    hint: str = ""


@dataclass(repr=False)
class Report:
    exercise: str
    results: list[Result] = field(default_factory=list)  # empty when not attempted

    @property
    def passed(self) -> bool:
        return bool(self.results) and all(result.passed for result in self.results)

    def __bool__(self) -> bool:
        return self.passed

    @property
    def _heading(self) -> str:
        if not self.results:
            return f"{self.exercise}: not attempted"
        good, total = sum(result.passed for result in self.results), len(self.results)
        return f"{self.exercise}: {'passed' if self.passed else 'not yet'}, {good} of {total} cases"

    def _rows(self) -> Iterator[tuple[str, dict[str, str]]]:
        """A line for each case, with details for each failure that has something new to say."""
        hints = set()
        for result in self.results:
            case, details = result.case, {}
            line = f"{'✓' if result.passed else '✗'} {case.title}"
            if not result.passed and result.hint not in hints:
                hints.add(result.hint)
                details = {"Input": case.given, "What happened": result.happened}
                details |= {"Expected": _short(case.expected), "Hint": result.hint}
            yield line + (f" (lesson {case.revisit})" if case.revisit else ""), details

    def __repr__(self) -> str:
        lines = [self._heading]
        for line, details in self._rows():
            lines += [f"  {line}", *(f"      {name}: {text}" for name, text in details.items())]
        return "\n".join(lines)

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, str], dict[str, Any]]:
        lines = []
        for line, details in self._rows():
            lines.append(prose(line))
            for name, text in details.items():
                shown = prose(text) if name in ("Input", "Hint") else f"<code>{escape(text)}</code>"
                lines.append(f'<div style="margin-left:24px"><i>{name}:</i> {shown}</div>')
        blank = ["Replace <code>raise NotImplementedError()</code> above, then run both cells."]
        colour = GREEN if self.passed else RED if self.results else GREY
        html = card(colour, escape(self._heading), *(lines or blank))
        # The metadata is how `msglab grade` and `msglab run` know that the check really ran.
        verdict = {"msglab": {"exercise": self.exercise, "passed": self.passed}}
        return {"text/plain": repr(self), "text/html": html}, verdict


def check(answer: Answer, exercise: str | None = None) -> Report:
    """Mark a function against the exercise of its name, or against the one named."""
    import_module(".exercises", __package__)
    name = exercise or getattr(answer, "__name__", None)
    if not callable(answer):
        raise TypeError("check() takes the function itself: check(name), and not check(name()).")
    if name not in EXERCISES:
        raise ValueError(f"No exercise is called {name!r}. They are: {', '.join(EXERCISES)}.")

    report, blank = Report(name), 0
    for case in EXERCISES[name]():
        try:
            with _contained():
                outcome = case.run(answer)
        except (Exception, Runaway, SystemExit) as error:
            outcome = error
        blank += isinstance(outcome, NotImplementedError)
        report.results.append(_judge(case, outcome))
        if isinstance(outcome, _TooSlow):
            break  # the other cases would only wait as long
    if blank and blank == len(report.results):
        report.results = []
    if os.environ.get("NBGRADER_EXECUTION") and not report.passed:
        raise AssertionError(repr(report))  # nbgrader gives no marks to a cell that raises
    return report


def _judge(case: Case, outcome: object) -> Result:
    if isinstance(outcome, Runaway):
        return Result(case, False, f"stopped, because {outcome}", _ENDLESS)
    raised = isinstance(outcome, BaseException)
    if not raised and _shows(case.expected, outcome):
        return Result(case, True)
    hint = next((hint for sign, hint in case.mistakes if _shows(sign, outcome)), case.hint)
    happened = (
        f"raised {type(outcome).__name__}: {str(outcome)[:300]}" if raised else _short(outcome)
    )
    return Result(case, False, happened, hint)


def _shows(sign: Any, outcome: object) -> bool:
    try:
        if isinstance(sign, type):
            return isinstance(outcome, sign)
        return bool(sign(outcome) if callable(sign) else sign == outcome)
    except Exception:  # an answer can return anything, and a test may not apply to it
        return False


def _short(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 400 else f"{text[:400]}…"


class _TooSlow(Runaway):
    pass


@contextlib.contextmanager
def _contained() -> Iterator[None]:
    """While an answer runs: no output, no real sleeping, and a time limit where there are signals."""
    sleep, caller, running = time.sleep, threading.current_thread(), True

    def skip_sleep(seconds: float) -> None:
        if threading.current_thread() is not caller:
            sleep(seconds)

    def stop(*_: object) -> None:
        if running:
            raise _TooSlow(f"it was still running after {SECONDS} seconds")

    with contextlib.ExitStack() as stack:
        nowhere = stack.enter_context(open(os.devnull, "w", encoding="utf-8", errors="replace"))
        stack.enter_context(contextlib.redirect_stdout(nowhere))
        stack.enter_context(contextlib.redirect_stderr(nowhere))
        stack.enter_context(mock.patch("time.sleep", skip_sleep))
        if hasattr(signal, "setitimer") and caller is threading.main_thread():
            stack.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, stop))
            # It repeats, for an answer with a bare `except:`.
            previous = signal.setitimer(signal.ITIMER_REAL, SECONDS, 0.05)
            stack.callback(signal.setitimer, signal.ITIMER_REAL, *previous)
        try:
            yield
        finally:
            running = False
