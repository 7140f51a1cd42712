"""A course is a folder of lessons, and a lesson is a folder: source/NN_name/."""

import importlib
import sys
import traceback
import uuid
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from .. import settings
from . import editions, source
from .editions import Notebook
from .source import CourseError, ExerciseCell, Header

if TYPE_CHECKING:
    from .cases import Exercise


class Lesson:
    """Each file is read when it is first needed, so a mistake in one troubles no other lesson."""

    def __init__(self, course: "Course", folder: Path) -> None:
        self.course = course
        self.folder = folder
        self.name = folder.name  # such as 05_name
        self.number, _, self.topic = self.name.partition("_")
        self.path = folder / "lesson.py"
        self.stored_path = course.folder / f"{self.name}.ipynb"

    def __repr__(self) -> str:
        return f"<Lesson {self.name}>"

    @cached_property
    def text(self) -> str:
        return source.read_text(self.path)

    @cached_property
    def header(self) -> Header:
        return source.read_header(self.text, self.path)

    @property
    def heading(self) -> str:
        return f"{self.number} · {self.header.title}"

    @cached_property
    def exercise_cells(self) -> list[ExerciseCell]:
        return source.exercise_cells(self.text)

    @property
    def exercise_names(self) -> list[str]:
        """In the order of the page. This runs none of the lesson's code."""
        return [cell.name for cell in self.exercise_cells]

    @cached_property
    def exercises(self) -> dict[str, "Exercise"]:
        """Those that its checks.py defines, by name."""
        from .cases import Exercise  # brings the SDK with it

        if not (self.folder / "checks.py").exists():
            return {}
        defined = vars(_import_checks(self.folder)).values()
        return {value.name: value for value in defined if isinstance(value, Exercise)}

    def solution(self, exercise: str) -> str | None:
        """The code of an exercise's cell, solved. A handout has none."""
        code = self.exercise_cells[self.exercise_names.index(exercise)].code
        return source.without_markers(code) if source.BEGIN in code else None

    def solved(self) -> Notebook:
        """With its solutions, between the markers that nbgrader knows."""
        return editions.from_source(self)

    def blank(self) -> Notebook:
        """As a learner gets it: no solutions and no outputs."""
        notebook = self.solved()
        for cell in notebook.cells:
            cell.source = source.without_solutions(cell.source)
        return notebook

    def stored(self) -> Notebook:
        """As `msglab build` last wrote it: blank, with outputs."""
        return editions.read_notebook(self.stored_path)

    def check_cells(self) -> dict[str, Notebook]:
        """The cell that checks each exercise, by the exercise's name."""
        return {name: editions.check_cell(name) for name in self.exercise_names}


class Course:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        paths = sorted(self.folder.glob(settings.LESSONS))
        self.lessons = [Lesson(self, path.parent) for path in paths]
        if not self.lessons:
            raise CourseError(f"{folder} is not a course: it has no source/NN_name/lesson.py.")

    def lesson(self, name: str) -> Lesson:
        """The lesson that 4, 04, 04_name or 04_name.ipynb means."""
        wanted = name.removesuffix(".ipynb").zfill(2)
        for lesson in self.lessons:
            if wanted in (lesson.name, lesson.number):
                return lesson
        numbers = ", ".join(lesson.number for lesson in self.lessons)
        raise ValueError(f"{name} is not a lesson of this course, which has {numbers}.")

    def select(self, names: Sequence[str]) -> list[Lesson]:
        """Those named, once each and in the course's order, or all of them if none is."""
        named = [self.lesson(name) for name in names]
        return [lesson for lesson in self.lessons if lesson in named or not named]

    @property
    def exercise_names(self) -> list[str]:
        return [name for lesson in self.lessons for name in lesson.exercise_names]

    @property
    def exercises(self) -> dict[str, "Exercise"]:
        """All of them. This imports every checks.py, which `exercise` does not."""
        return {name: each for lesson in self.lessons for name, each in lesson.exercises.items()}

    def lesson_of(self, exercise: str) -> Lesson:
        for lesson in self.lessons:
            if exercise in lesson.exercise_names:
                return lesson
        names = ", ".join(self.exercise_names)
        raise ValueError(f"No exercise is called {exercise!r}. They are: {names}.")

    def exercise(self, name: str) -> "Exercise":
        lesson = self.lesson_of(name)
        if name not in lesson.exercises:
            line = lesson.exercise_cells[lesson.exercise_names.index(name)].line
            problem = f"{name} has no check. Add `@exercise def {name}():` to checks.py."
            raise CourseError.at(lesson.path, line, problem)
        return lesson.exercises[name]


def current() -> Course:
    """The course that a notebook in this folder belongs to."""
    return _loaded(settings.course_folder())


_loaded = cache(Course)


def _import_checks(folder: Path) -> ModuleType:
    # The folder becomes a package, so that checks.py can import the files beside it.
    package = ModuleType(f"msglab_lesson_{uuid.uuid4().hex}")
    package.__path__ = [str(folder)]
    sys.modules[package.__name__] = package
    try:
        return importlib.import_module(".checks", package.__name__)
    except Exception as error:
        raise blame(error, folder) from error


def blame(error: Exception, folder: Path) -> CourseError:
    """An exception from a lesson's checks, placed at the last of their lines that it came through."""
    path, line = folder / "checks.py", 1
    for frame in traceback.extract_tb(error.__traceback__):
        if Path(frame.filename).is_relative_to(folder):
            path, line = Path(frame.filename), frame.lineno or 1
    if isinstance(error, SyntaxError) and error.filename:
        path, line = Path(error.filename), error.lineno or 1
    return CourseError.at(path, line, f"{type(error).__name__}: {error}")
