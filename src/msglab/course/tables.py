"""Tables of a course's lessons, written between two markers in a lesson or a Markdown page."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .course import Lesson

MARKED = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end of table -->)", re.DOTALL)
COLUMNS = {
    "questions": ["Lesson", "The question it answers"],
    "timings": ["Lesson", "Minutes", "Marks", "Exercises"],
    "mistakes": ["Lesson", "Look for"],
}


def fill(text: str, lessons: Sequence["Lesson"], folder: str = "") -> str:
    """Write each marked table afresh. `folder` leads from the page to the notebooks."""

    def refill(marked: re.Match[str]) -> str:
        opening, kind, closing = marked.groups()
        return f"{opening}\n{_table(COLUMNS[kind], lessons, folder)}\n\n{closing}"

    return MARKED.sub(refill, text)


def _table(columns: list[str], lessons: Sequence["Lesson"], folder: str) -> str:
    lines = [_row(columns), "|---" * len(columns) + "|"]
    for lesson in lessons:
        facts = {
            "Lesson": f"[{lesson.heading}]({folder}{lesson.name}.ipynb)",
            "The question it answers": lesson.header.question,
            "Minutes": str(lesson.header.minutes),
            "Marks": lesson.header.marks,
            "Exercises": str(len(lesson.exercise_names)),
            "Look for": lesson.header.mistakes,
        }
        cells = [facts[column] for column in columns]
        if any(cells[1:]):
            lines.append(_row(cells))
    return "\n".join(lines)


def _row(cells: list[str]) -> str:
    one_line = [" ".join(cell.split()).replace("|", r"\|") for cell in cells]
    return f"| {' | '.join(one_line)} |"
