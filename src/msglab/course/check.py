"""check(): run a learner's answer on the cases of its exercise, and say what happened."""

import os
import traceback
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..views.markup import GREEN, GREY, RED, card, escape, prose
from .cases import Answer, Case, Runaway
from .contain import TooSlow, contained
from .course import current

SECONDS: float = 10  # for one case. It normally takes milliseconds, but may have to import pandas.
EXPLAINED = 3  # failures on a scorecard: a longer list would bury the table
_ENDLESS = "Every loop needs a way out: count the turns or the attempts, and stop at a limit."


@dataclass
class Result:
    case: Case
    passed: bool
    happened: str = ""
    hint: str = ""

    @property
    def mark(self) -> str:
        return "✓" if self.passed else "✗"

    @property
    def details(self) -> dict[str, str]:
        seen = {"Input": self.case.given, "What happened": self.happened}
        return seen | {"Expected": _short(self.case.expected), "Hint": self.hint}


@dataclass(repr=False)
class Report:
    exercise: str
    results: list[Result] = field(default_factory=list)  # empty when not attempted
    waits_for: str = ""  # an earlier exercise, which the answer calls and which is still blank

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

    def _table(self) -> list[tuple[str, str, str]]:
        """A scorecard's rows, under their column names. Other exercises have none."""
        if not any(result.case.revisit for result in self.results):
            return []
        return [("Scenario", "Result", "Lesson")] + [
            (r.case.title, f"{r.mark} {'pass' if r.passed else 'fail'}", r.case.revisit)
            for r in self.results
        ]

    def _rows(self) -> list[tuple[str, dict[str, str]]]:
        """A line for each case, with details for each failure that has something new to say."""
        rows, hints = [], set()
        for result in self.results:
            is_new = not result.passed and result.hint not in hints
            hints.add(result.hint)
            rows.append((f"{result.mark} {result.case.title}", result.details if is_new else {}))
        if not self._table():
            return rows
        rows = [row for row in rows if row[1]][:EXPLAINED]
        if more := sum(not result.passed for result in self.results) - len(rows):
            rows.append((f"… and {more} more. Mend the above, then check again.", {}))
        return rows

    def __repr__(self) -> str:
        lines = [self._heading]
        if table := self._table():
            width = max(len(title) for title, _, _ in table)
            lines += [f"  {title:{width}}  {result}  {lesson}" for title, result, lesson in table]
            lines += [] if self.passed else [""]
        for line, details in self._rows():
            lines += [f"  {line}", *(f"      {name}: {text}" for name, text in details.items())]
        return "\n".join(lines)

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, str], dict[str, Any]]:
        table = self._table()
        lines = [_html_table(table)] if table else []
        for line, details in self._rows():
            lines.append(f"<b>{prose(line)}</b>" if table and details else prose(line))
            for name, text in details.items():
                in_words = table or name in ("Input", "Hint")
                shown = prose(text) if in_words else f"<code>{escape(text)}</code>"
                lines.append(f'<div style="margin-left:24px"><i>{name}:</i> {shown}</div>')
        blank = "Replace `raise NotImplementedError()` above, then run both cells."
        if self.waits_for:
            blank = f"It calls `{self.waits_for}`, which is still blank. Write that one first."
        colour = GREEN if self.passed else RED if self.results else GREY
        html = card(colour, escape(self._heading), *(lines or [prose(blank)]))
        # The metadata is how `msglab grade` and `msglab run` know that the check really ran.
        verdict = {"msglab": {"exercise": self.exercise, "passed": self.passed}}
        return {"text/plain": repr(self), "text/html": html}, verdict


def _html_table(table: list[tuple[str, str, str]]) -> str:
    rows = []
    for i, row in enumerate(table):
        tag, tint = "td" if i else "th", f"{RED}30" if row[1].startswith("✗") else "none"
        cells = (f'<{tag} style="text-align:left;padding:1px 12px">{prose(c)}</{tag}>' for c in row)
        rows.append(f'<tr style="background:{tint}">{"".join(cells)}</tr>')
    style = "border-collapse:collapse;table-layout:auto;margin:6px 0;font:inherit;color:inherit"
    return f'<table style="{style}">{"".join(rows)}</table>'


def check(answer: Answer, exercise: str | None = None) -> Report:
    """Mark a function against the exercise of its name, or against the one named.

    Naming one is for trying things out, so only the first form fails a cell under nbgrader.
    """
    exercises = current().exercises
    name = exercise or getattr(answer, "__name__", None)
    if not callable(answer):
        raise TypeError("check() takes the function itself: check(name), and not check(name()).")
    if name not in exercises:
        raise ValueError(f"No exercise is called {name!r}. They are: {', '.join(exercises)}.")
    report = _mark(answer, name)
    if os.environ.get("NBGRADER_EXECUTION") and not exercise and not report.passed:
        raise AssertionError(repr(report))  # nbgrader gives no marks to a cell that raises
    return report


def _mark(answer: Answer, name: str) -> Report:
    results, blank, cases = [], 0, iter(current().exercises[name].cases())
    for case in cases:
        try:
            outcome = contained(partial(case.run, answer), SECONDS)
        except (Exception, Runaway, SystemExit) as error:
            outcome = error
        if isinstance(outcome, NotImplementedError) and outcome.__traceback__:
            blank += 1
            stub = traceback.extract_tb(outcome.__traceback__)[-1].name
            if stub in current().exercises and stub != name:
                return Report(name, waits_for=stub)
        results.append(_judge(case, outcome))
        if isinstance(outcome, TooSlow):  # the other cases would only wait as long
            results += [Result(other, False, "not run", _ENDLESS) for other in cases]
    return Report(name, results if blank < len(results) else [])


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
    try:
        text = repr(value)
    except Exception as error:
        text = f"a {type(value).__name__} whose repr raises {type(error).__name__}"
    return text if len(text) <= 400 else f"{text[:400]}…"
