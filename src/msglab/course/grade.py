"""`msglab grade`: a folder of submissions into one CSV, and feedback for each student."""

import csv
import re
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from . import editions
from .run import WORKERS
from .submissions import Student, find_students


def grade(folder: Path, out: Path, names: list[str], timeout: int) -> None:
    if find_spec("nbgrader") is None:
        raise ValueError(
            'Grading needs nbgrader: run `uv run --extra teach msglab grade`, or pip install ".[teach]".'
        )
    from .marking import Marks, check_cells, mark

    if timeout < 1:
        raise ValueError("--timeout is a number of seconds, 1 or more.")
    if out.resolve().is_relative_to(folder.resolve()):
        raise ValueError(
            f"{out} is inside the submissions, which stay unchanged. Give --out another folder."
        )
    students = find_students(folder)
    handed_in = {lesson for student in students for lesson in student.notebooks}
    if not handed_in:
        raise ValueError(f"No notebook of this course was found in {folder}.")
    lessons = sorted({editions.find_lesson(name) for name in names} or handed_in)
    exercises = {lesson: check_cells(lesson) for lesson in lessons}
    columns = [f"{lesson[:2]}_{name}" for lesson in lessons for name in exercises[lesson]]
    (out / "feedback").mkdir(parents=True, exist_ok=True)
    taken: set[str] = set()

    with (
        TemporaryDirectory() as fonts,
        (out / "grades.csv").open("w", encoding="utf-8-sig", newline="") as file,
    ):

        def mark_student(student: Student) -> list[Marks]:
            return [
                mark(student.notebooks[lesson], exercises[lesson], timeout, fonts)
                if lesson in student.notebooks
                else Marks(dict.fromkeys(exercises[lesson], 0.0), notes=["missing"])
                for lesson in lessons
            ]

        table = csv.writer(file)
        table.writerow(["student", *columns, "total", "notes"])
        pool = ThreadPoolExecutor(WORKERS)
        try:
            for done, (student, marked) in enumerate(
                zip(students, pool.map(mark_student, students), strict=True), 1
            ):
                points = [point for marks in marked for point in marks.points.values()]
                score = f"{student.name}: {sum(points):g} of {len(columns)}"
                notes, lines = list(student.notes), [score, *student.notes]
                for lesson, marks in zip(lessons, marked, strict=True):
                    notes += [f"{lesson}: {note}" for note in marks.notes]
                    lines += ["", f"== {lesson} ==", *marks.notes]
                    lines += [
                        marks.feedback.get(name, f"{name}: not checked") for name in marks.points
                    ]
                numbers = [f"{number:g}" for number in (*points, sum(points))]
                table.writerow([_as_text(student.name), *numbers, _as_text("; ".join(notes))])
                report = out / "feedback" / _file_name(student.name, taken)
                report.write_text(
                    "\n".join(lines) + "\n", encoding="utf-8", errors="backslashreplace"
                )
                print(f"[{done}/{len(students)}] {score}", flush=True)
        finally:
            pool.shutdown(cancel_futures=True)
    print(f"Wrote {out / 'grades.csv'}, and feedback in {out / 'feedback'}")


def _as_text(value: str) -> str:
    """A spreadsheet takes =A1 for a formula and 007 for a number, unless an apostrophe leads."""
    value = value.encode("utf-8", "backslashreplace").decode("utf-8")
    return (
        value if not value or value[0].isalpha() or re.match(r"\d\d_[a-z]", value) else f"'{value}"
    )


def _file_name(name: str, taken: set[str]) -> str:
    """Legal everywhere, and distinct even where capitals are not."""
    stem = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", name)[:70]
    while stem.casefold() in taken:
        stem += "_"
    taken.add(stem.casefold())
    return f"{stem}.txt"
