"""A course is a folder of lessons, and a lesson is a folder of four files."""

import importlib
import sys
import uuid
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from .. import settings

if TYPE_CHECKING:
    from .cases import Exercise


@dataclass(frozen=True)
class Lesson:
    folder: Path  # such as notebooks/source/NN_name

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def exercises(self) -> dict[str, "Exercise"]:
        """Those that its checks.py defines, by name."""
        from .cases import Exercise  # brings the SDK with it

        # The folder becomes a package, so that checks.py can import the files beside it.
        package = ModuleType(f"msglab_lesson_{uuid.uuid4().hex}")
        package.__path__ = [str(self.folder)]
        sys.modules[package.__name__] = package
        checks = importlib.import_module(".checks", package.__name__)
        return {value.name: value for value in vars(checks).values() if isinstance(value, Exercise)}


class Course:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lessons = [Lesson(path.parent) for path in sorted(folder.glob("source/*/lesson.py"))]

    @property
    def exercises(self) -> dict[str, "Exercise"]:
        return {name: each for lesson in self.lessons for name, each in lesson.exercises.items()}


def current() -> Course:
    """The course that a notebook in this folder belongs to."""
    return _loaded(settings.course_folder())


_loaded = cache(Course)
