"""Writing a file so that a full disk or Ctrl-C leaves the old one or the new, and never a part."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..stream.files import write_bytes


def write(path: Path, content: bytes) -> None:
    try:
        write_bytes(path, content)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None  # and not the draft's name


def create(path: Path, content: bytes) -> bool:
    """Write a file unless there is one. Returns whether it did."""
    if os.path.lexists(path):
        return False
    write(path, content)
    return True


def update(path: Path, content: bytes) -> bool:
    """Write a file unless it holds this already. Returns whether it did."""
    if path.exists() and path.read_bytes() == content:
        return False
    write(path, content)
    return True


@contextmanager
def filling(folder: Path) -> Iterator[None]:
    """An empty folder to write in, which is emptied again if the writing fails."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ValueError(f"{folder} already exists. Name a new folder, or an empty one.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(exist_ok=True)
        raise
