"""`msglab grade` against the first release, on the same notebooks, which must get the same marks.

python tests/benchmarks/grading.py [NOTEBOOKS]

The release comes from this repository's history, and needs the `teach` extra.
"""

import csv
import os
import re
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import nbformat
from measure import report

ROOT = Path(__file__).parents[2]
RELEASE = "da4e709"
SOLUTION = re.compile(r"### BEGIN SOLUTION.*?### END SOLUTION", re.DOTALL)


def write_class(folder, count):
    """The release's lessons in turn, a student each: solved, or with the last answer blank or wrong."""
    lessons = sorted((ROOT / "tests/released" / RELEASE / "solved").iterdir())
    for number in range(count):
        path = lessons[number % len(lessons)]
        notebook = nbformat.read(path, as_version=4)
        last = [cell for cell in notebook.cells if SOLUTION.search(cell.source)][-1]
        if instead := [None, "raise NotImplementedError()", "return None"][number % 3]:
            last.source = SOLUTION.sub(instead, last.source)
        (folder / f"student{number:02}").mkdir(parents=True)
        nbformat.write(notebook, folder / f"student{number:02}" / path.name)


def check_out_release(folder):
    archive = folder.with_suffix(".zip")
    subprocess.run(["git", "archive", "-o", archive, RELEASE], cwd=ROOT, check=True)
    with zipfile.ZipFile(archive) as packed:
        packed.extractall(folder)
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder / "src"], check=True)


def grade(tree, folder):
    """The seconds that the whole command takes, and the exercises that each student passed."""
    command = [sys.executable, "-m", "msglab", "grade", "class"]
    environment = os.environ | {"PYTHONPATH": str(tree / "src")}
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    passed = {}
    with (folder / "grades/grades.csv").open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            passed[row["student"]] = {c for c in row if c[0].isdigit() and row[c] == "1"}
    return seconds, passed


def main(count):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_class(folder / "class", count)
        check_out_release(folder / "release")
        theirs, their_marks = grade(folder / "release", folder)
        ours, our_marks = grade(ROOT, folder)
    assert our_marks == their_marks, (our_marks, their_marks)
    points = sum(map(len, our_marks.values()))
    report(f"Grading {count} notebooks, with the same {points} points", ours, theirs)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 30)
