"""Reading and writing the text of traces and captures."""

import codecs
import os
import re
import uuid
from pathlib import Path

from .events import parse_object

MAX_BYTES = 256 * 2**20


def check_size(size: int, what: str) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{what} is larger than the limit of 256 MB.")


def read_text(path: Path) -> str:
    if path.is_dir():
        raise ValueError(
            f"{path} is a folder. Give one file, or give a tap's folder to msglab.summarize."
        )
    check_size(path.stat().st_size, str(path))
    try:
        # This decoder holds back a last character that was cut in two, and does not refuse it.
        return codecs.getincrementaldecoder("utf-8-sig")().decode(path.read_bytes())
    except UnicodeDecodeError:
        raise ValueError(
            f"{path} is not UTF-8 text. Save it as UTF-8: PowerShell's `>`, for one, writes UTF-16."
        ) from None


def write_text(path: Path, text: str, *, flush_to_disk: bool = True) -> None:
    write_bytes(path, text.encode("utf-8"), flush_to_disk=flush_to_disk)


def write_bytes(path: Path, content: bytes, *, flush_to_disk: bool = True) -> None:
    """Write beside the target and then rename, so that a failure leaves the old file whole."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            if flush_to_disk:
                file.flush()
                os.fsync(file.fileno())  # some file systems report a full disk only here
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def which_reader(text: str) -> str | None:
    """For a file that went to the wrong reader: a sentence that names the right one."""
    if re.match(r'\s*\{\s*"format":\s*"msglab-trace"', text):
        return "It is a saved trace: use Trace.load."
    if re.search(r"^[ \t]*data:", text, re.MULTILINE):
        return "It is a stream, as curl saves one: use Trace.from_sse."
    if re.match(r'\s*\[\s*[{"]', text):
        return "It is a JSON list: if those are replies, use Simulator.queue."
    if "messages" in (parse_object(text) or {}):
        return "It is the body of a request: use msglab.check_request."
    return None
