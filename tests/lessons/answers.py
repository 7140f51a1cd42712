"""A lesson's wrong.toml: other answers than the solution, and what the check must say to each.

An entry is `[[exercise_name]]`. Its code is a whole `source`, or the solution with `old` replaced
by `new`. It has one of

    right = true      a right answer, written in another way: it must pass
    hint = "..."      a wrong answer: its first failure must have a hint with these words
    fails = "..."     a wrong answer with no sign of its own: it must fail the case of this title

or it has no code, and lists a mutant that passes the check:

    mutant = "..."      its name, as the test prints it
    equivalent = "..."  why it is still a right answer
"""

import tomllib

KINDS = ("right", "hint", "fails", "equivalent")


def entries(lesson, exercise, kind):
    tables = tomllib.loads((lesson.folder / "wrong.toml").read_text(encoding="utf-8"))
    unknown = set(tables) - set(lesson.exercise_names)
    assert not unknown, f"{lesson.name}/wrong.toml: no such exercise: {unknown}"
    for entry in tables.get(exercise, []):
        assert sum(each in entry for each in KINDS) == 1, f"needs one of {KINDS}: {entry}"
    return [entry for entry in tables.get(exercise, []) if kind in entry]


def source_of(entry, solution):
    if "source" in entry:
        return entry["source"]
    assert entry["old"] in solution, f"{entry['old']!r} is not in the solution:\n{solution}"
    return solution.replace(entry["old"], entry["new"])


# These two run among a solved lesson's variables, where msglab has been imported afresh.


def feedback(name, source, variables):
    """What the check says to this code, as values that can be pickled."""
    import msglab

    report = msglab.check(_defined(name, source, variables), name)
    return {
        "passed": report.passed,
        "hint": report.failures[0].hint if report.failures else "",
        "failed": [result.case.title for result in report.results if not result.passed],
        "text": repr(report),
    }


def survivors(name, mutants, variables):
    """The names of those that pass. A mutant is run only as far as its first failure."""
    from msglab.course import contain
    from msglab.course.course import current
    from msglab.course.judge import judge
    from msglab.course.watch import Watched

    contain.MAX_STEPS = 1_000_000  # so that an endless mutant is cheap
    exercise = current().exercise(name)
    cases, alive = list(exercise.cases()), []
    for title, source in mutants.items():
        try:
            answer = _defined(name, source, variables)
        except Exception:  # the cell itself fails
            continue
        killer = next((case for case in cases if judge(exercise, case, Watched(answer))), None)
        if killer is None:
            alive.append(title)
        else:  # the next mutant changes much the same line, so this case is tried first
            cases.sort(key=lambda case: case is not killer)
    return alive


def _defined(name, source, variables):
    variables = dict(variables)
    exec(source, variables)
    return variables[name]
