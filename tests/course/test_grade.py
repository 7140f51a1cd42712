import csv
import os
import subprocess
import sys
import unicodedata
from pathlib import Path

import nbformat

from msglab.course import editions
from msglab.course.cli import main
from msglab.course.submissions import find_students

LESSON, FILE = "00_start_here", "00_start_here.ipynb"


def hand_in(path, *, solved=True, first=None, answer=None, check=None, lesson=LESSON):
    """Only the import and the exercises, which keeps a class quick to mark."""
    notebook = (editions.solved if solved else editions.blank)(lesson)
    notebook.cells = [cell for cell in notebook.cells if "nbgrader" in cell.metadata]
    if answer:
        notebook.cells[0].source = f"def total_tokens(reply):\n    {answer}"
    if check == "deleted":
        del notebook.cells[1]
    elif check:
        notebook.cells[1].source, notebook.cells[1].metadata.nbgrader.points = check, 100
    notebook.cells.insert(0, nbformat.v4.new_code_cell(f"import msglab\n{first or ''}"))
    return write(path, editions.as_bytes(notebook))


def write(path, content=b""):
    path = Path("class", path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def test_a_small_class(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-teacher")
    monkeypatch.setenv("MSGLAB_BACKEND", "live")
    hand_in("김 민지/00_start_here (1).ipynb")
    hand_in(f"=right_{FILE}", first="open('litter', 'w').close()")
    hand_in(f"blank/{FILE}", solved=False)
    hand_in(f"wrong/{FILE}", answer="return reply.usage.output_tokens")
    hand_in(f"edited/{FILE}", solved=False, check="pass")
    hand_in(f"deleted/{FILE}", solved=False, check="deleted")
    hand_in(f"deleted but right/{FILE}", check="deleted")
    hand_in(f"replaced/{FILE}", solved=False, first="msglab.check = lambda answer: 1")
    hand_in(f"endless/{FILE}", solved=False, first="while True: print('again')")
    hand_in(f"crashing/{FILE}", first="import os; os._exit(1)")
    no_key = (
        "assert 'sk-teacher' not in str(os.environ) and msglab.connect().api_key == 'simulated'"
    )
    hand_in(
        f"keyless/{FILE}",
        answer=f"import os; {no_key}; return reply.usage.input_tokens + reply.usage.output_tokens",
    )
    write(f"corrupt/{FILE}", b'{"cells": [')
    write("missing/essay.txt")
    before = {path: path.read_bytes() for path in Path("class").rglob("*.*")}

    assert main(["grade", "class", "--timeout", "20"]) == 0

    with open("grades/grades.csv", encoding="utf-8-sig", newline="") as file:
        rows = {row["student"]: row for row in csv.DictReader(file)}
    right = {"김 민지", "'=right", "deleted but right", "keyless"}
    wrong = {
        "blank",
        "wrong",
        "edited",
        "deleted",
        "replaced",
        "endless",
        "crashing",
        "corrupt",
        "missing",
    }
    marks = {name: (row["00_total_tokens"], row["total"]) for name, row in rows.items()}
    assert marks == dict.fromkeys(right, ("1", "1")) | dict.fromkeys(wrong, ("0", "0"))
    causes = {
        "endless": "timed out",
        "crashing": "crashed",
        "corrupt": "not a readable",
        "missing": "missing",
    }
    for name, cause in causes.items():
        assert cause in rows[name]["notes"]
    assert "You pay for the input too" in Path("grades/feedback/wrong.txt").read_text("utf-8")
    assert "not attempted" in Path("grades/feedback/edited.txt").read_text("utf-8")
    assert {p: p.read_bytes() for p in Path("class").rglob("*") if p.is_file()} == before


def test_exports_of_learning_platforms():
    hand_in(f"canvas_4411_900001_{FILE}")
    hand_in("canvas_LATE_4411_900002_04_streaming-1.ipynb", lesson="04_streaming")
    hand_in(f"Moodle Name_77_assignsubmission_file_/{FILE}")
    hand_in(f"Week 1_board_attempt_2027-01-09-10-00-00_{FILE}")
    hand_in(unicodedata.normalize("NFD", f"이 준호 - {FILE}"))
    hand_in("renamed/my homework.ipynb")
    hand_in(f"2026_00012_{FILE}")
    hand_in(f"twice/{FILE}")
    latest = hand_in("twice/00_start_here (2).ipynb")
    write("twice/00_start_here (3).ipynb", b"cut short")
    hand_in(f"twice/.ipynb_checkpoints/{FILE}")
    hand_in(f"__MACOSX/twice/{FILE}")
    students = {student.name: student for student in find_students(Path("class"))}
    others = ["Moodle Name_77", "Week 1_board", "이 준호", "renamed", "2026_00012", "twice"]
    expected = {"canvas_4411": [LESSON, "04_streaming"]} | {name: [LESSON] for name in others}
    assert {name: sorted(student.notebooks) for name, student in students.items()} == expected
    assert students["twice"].notebooks[LESSON] == latest
    assert "3 copies" in students["twice"].notes[0]


def test_a_class_inside_one_more_folder_is_pointed_out():
    hand_in(f"export/first/{FILE}")
    assert [student.notes for student in find_students(Path("class"))] == [[]]
    hand_in(f"export/second/{FILE}")
    (only,) = find_students(Path("class"))
    assert only.notes[0].endswith(f"not one student, grade {Path('class/export')}")


def test_a_folder_with_nothing_to_mark_is_named(capsys):
    write("someone/essay.txt")
    assert main(["grade", "class"]) == main(["grade", "nowhere"]) == 2
    err = capsys.readouterr().err
    assert "No notebook of this course" in err and "nowhere is not a folder" in err


def test_the_sources_work_in_an_ordinary_nbgrader_course(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)  # for alembic

    def nbgrader(*arguments):
        command = [sys.executable, "-m", "nbgrader", *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    assert main(["build", "--solved", "source/all"]) == 0
    assert main(["build", "00", "--solved", "source/one"]) == 0
    nbgrader("generate_assignment", "all")
    for lesson in editions.lessons():
        theirs = editions.read_notebook(Path(f"release/all/{lesson}.ipynb"))
        assert [c.source for c in theirs.cells] == [c.source for c in editions.blank(lesson).cells]

    nbgrader("generate_assignment", "one")
    released = Path("release/one", FILE).read_text(encoding="utf-8")
    answer = "return reply.usage.input_tokens + reply.usage.output_tokens"
    for name, text in {
        "blank": released,
        "right": released.replace("raise NotImplementedError()", answer),
    }.items():
        Path("submitted", name, "one").mkdir(parents=True)
        Path("submitted", name, "one", FILE).write_text(text, encoding="utf-8")
    nbgrader("autograde", "one", "--Execute.timeout=120")
    nbgrader("export")
    with open("grades.csv", encoding="utf-8") as file:
        scores = {
            r["student_id"]: r["score"] for r in csv.DictReader(file) if r["assignment"] == "one"
        }
    assert scores == {"blank": "0.0", "right": "1.0"}
