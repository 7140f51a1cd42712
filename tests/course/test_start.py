import shutil
from pathlib import Path

import pytest

from msglab.course import editions
from msglab.course.cli import main

MINE = Path("내 work/00_start_here.ipynb")


@pytest.fixture(autouse=True)
def own_jupyter_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))


def start():
    assert main(["start", "내 work", "--copy-only"]) == 0


def test_copies_what_is_missing_and_overwrites_nothing(capsys):
    start()
    assert sorted(p.stem for p in MINE.parent.glob("*.ipynb")) == editions.lessons()
    MINE.write_text("mine", encoding="utf-8")
    (MINE.parent / "04_streaming.ipynb").unlink()
    start()
    assert MINE.read_text(encoding="utf-8") == "mine"
    out = capsys.readouterr().out
    assert "1 lessons copied" in out and "has changed" not in out


def test_after_an_upgrade_work_is_kept_and_changes_are_named(monkeypatch, capsys):
    start()
    MINE.write_text("mine", encoding="utf-8")
    newer = Path(shutil.copytree(editions.NOTEBOOKS, "newer"))
    notebook = editions.stored(MINE.stem)
    notebook.cells[0].source += " A new sentence."
    (newer / MINE.name).write_bytes(editions.as_bytes(notebook))
    monkeypatch.setattr(editions, "NOTEBOOKS", newer)
    start()
    [changed] = [line for line in capsys.readouterr().out.splitlines() if "has changed" in line]
    [beside] = MINE.parent.glob("*_new_*")
    assert beside.name in changed and "A new sentence." in beside.read_text(encoding="utf-8")
    assert MINE.read_text(encoding="utf-8") == "mine"


def test_a_file_in_the_way_is_named(capsys):
    Path("taken").touch()
    assert main(["start", "taken", "--copy-only"]) == 2
    assert "taken" in capsys.readouterr().err


def test_options_go_to_jupyterlab_and_beat_ours(monkeypatch):
    seen = []
    monkeypatch.setattr("jupyterlab.labapp.LabApp.launch_instance", seen.extend)
    assert main(["start", "--port", "9000", "--ip=localhost"]) == 0
    assert seen[-3:] == ["--port", "9000", "--ip=localhost"] and "--ip=127.0.0.1" not in seen
    assert f"--ServerApp.root_dir={Path('work').resolve()}" in seen
