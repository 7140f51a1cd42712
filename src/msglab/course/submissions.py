"""Whose notebook is which, in a folder as a learning platform exports it."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from . import editions

# What platforms add to a student's name: Moodle's suffix and Blackboard's attempt, and in a
# Canvas file name LATE and an attachment id, which differs between one student's files.
_SUFFIX = re.compile(r"_assignsubmission_file.*|_attempt_[\d-]+$")
_CANVAS = re.compile(r"^([^\W\d_]+)(?:_late)?(_\d+)_\d{5,}$", re.IGNORECASE)
_COPY = re.compile(r"(?:\((\d+)\)|-(?:Copy)?(\d+))$")


@dataclass
class Student:
    name: str
    notebooks: dict[str, Path] = field(default_factory=dict)  # by lesson
    notes: list[str] = field(default_factory=list)


def find_students(folder: Path) -> list[Student]:
    """A student is a subfolder, or else what stands before the lesson's name in a file's."""
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder. Unzip the platform's export first.")
    students: dict[str, Student] = {}

    def student(label: str) -> Student:
        name = _SUFFIX.sub("", unicodedata.normalize("NFC", label)).strip(" _") or label
        return students.setdefault(name, Student(name))

    copies: dict[tuple[str, str], list[tuple[bool, int, float, Path]]] = {}
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        if any(part.startswith((".", "__MACOSX")) for part in parts):
            continue
        owner = student(parts[0]) if (folder / parts[0]).is_dir() else None
        if path.suffix.lower() == ".zip" and owner:
            owner.notes.append(f"{path.name} was not opened: unzip it")
        if path.suffix.lower() != ".ipynb" or not path.is_file():
            continue
        lesson, prefix, readable = _identify(path)
        owner = owner or student(_CANVAS.sub(r"\1\2", prefix) or path.stem)
        if lesson is None:
            owner.notes.append(f"{path.name} is not one of the lessons, or cannot be read")
            continue
        copy = _COPY.search(path.stem)
        number = int(copy[1] or copy[2]) if copy else 0
        rank = (readable, number, path.stat().st_mtime, path)
        copies.setdefault((owner.name, lesson), []).append(rank)

    for (name, lesson), ranked in copies.items():
        students[name].notebooks[lesson] = chosen = max(ranked)[-1]
        if len(ranked) > 1:
            students[name].notes.append(f"{lesson}: {len(ranked)} copies, marked {chosen.name}")
    # Unzipping often adds a folder around the export, which looks just like one student's.
    if len(students) == 1 and any(len(ranked) > 1 for ranked in copies.values()):
        (only,) = students.values()
        if (inner := folder / only.name).is_dir():
            only.notes.insert(0, f"if this is the whole class and not one student, grade {inner}")
    return [students[name] for name in sorted(students)]


def _identify(path: Path) -> tuple[str | None, str, bool]:
    """The lesson, the part of the file's name before it, and whether the file can be read."""
    by_name, prefix = None, path.stem.partition("_")[0]
    for lesson in editions.lessons():
        if found := re.search(lesson.replace("_", "[-_ ]"), path.stem, re.IGNORECASE):
            by_name, prefix = lesson, path.stem[: found.start()].rstrip(" _-")
            break
    try:
        notebook = editions.read_notebook(path)
    except (ValueError, OSError):
        return by_name, prefix, False
    match notebook.metadata:
        case {"msglab": {"lesson": inside}} if inside in editions.lessons():
            return inside, prefix, True
    return by_name, prefix, True
