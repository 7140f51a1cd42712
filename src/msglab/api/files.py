"""Where the course's files are, and how a JSON file that a person saved is read."""

import json
import os
import re
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries data/ and notebooks/ inside the package; a checkout has them beside src/.
ROOT = _PACKAGE if (_PACKAGE / "data").is_dir() else _PACKAGE.parents[1]
DATA = ROOT / "data"
MAX_BYTES = 128 * 2**20  # the API's own limit on a request


def parse_json(text: str, name: str) -> Any:
    """The value of a JSON text, or a ValueError that says what is wrong with `name`."""
    if len(text) > MAX_BYTES:
        raise ValueError(f"{name} is larger than the limit of 128 MB.")
    text = text.removeprefix("\ufeff")
    if text.lstrip().startswith(("HTTP/", "POST ")):
        raise ValueError(f"{name} begins with HTTP headers. Keep only the JSON below them.")
    try:
        return json.loads(text)
    except RecursionError:
        raise ValueError(f"{name} is nested too deeply.") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"{name} {_why_not_json(error)} ({error}).") from None


def _why_not_json(error: json.JSONDecodeError) -> str:
    if not error.doc.strip():
        return "is empty"
    rest = error.doc[error.pos :].strip()
    if not rest or error.msg.startswith("Unterminated"):
        return "is cut short"
    inside_a_value = error.pos > 0 and error.msg != "Extra data"
    if inside_a_value and re.fullmatch(r"[\w.+-]{1,5}", rest):  # such as the start of `false`
        return "is cut short"
    return "is not valid JSON"


def read_json(path: str | os.PathLike[str]) -> Any:
    file = Path(path)
    if file.stat().st_size > MAX_BYTES:
        raise ValueError(f"{file} is larger than the limit of 128 MB.")
    try:
        return parse_json(file.read_text(encoding="utf-8"), str(file))
    except UnicodeDecodeError as error:
        cut = error.reason == "unexpected end of data"
        cause = "is cut short" if cut else "is not UTF-8 text. Save it as UTF-8"
        raise ValueError(f"{file} {cause}.") from None
