"""Reading a stream that someone saved, as `curl -N` does."""

import re

import httpx2

from .events import Event, read_frames

MAX_CHARACTERS = 256 * 2**20
_LINE = re.compile(r"^[ \t]*((?:event|data):.*)$", re.MULTILINE)


def read_capture(text: str) -> list[Event]:
    """The events of a capture. HTTP headers, stray blank lines and a cut last line do no harm."""
    if not isinstance(text, str):
        raise TypeError('from_sse takes the text of a capture: path.read_text(encoding="utf-8").')
    if len(text) > MAX_CHARACTERS:
        raise ValueError("The capture is larger than the limit of 256 MB.")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    lines = _LINE.findall(text)
    if not any(line.startswith("data:") for line in lines):
        if body := re.search(r"^[ \t]*(\{.*)", text, re.MULTILINE | re.DOTALL):
            found = " ".join(body[1][:300].split())
            raise ValueError(
                "This is a JSON body and not a stream: a refusal, or the reply to a request "
                f'without "stream": true. It reads: {found}'
            )
        raise ValueError(f"No `data:` lines were found in the capture, which begins {text[:60]!r}.")

    # Editors add and drop blank lines, so frames are ended here: the API sends one data line each.
    wire = "".join(line.rstrip() + ("\n\n" if line[0] == "d" else "\n") for line in lines)
    response = httpx2.Response(200, content=wire.encode("utf-8", "backslashreplace"))
    events = [Event(None, name, data) for name, data in read_frames(response)]
    if (count := sum(event.name == "message_start" for event in events)) > 1:
        raise ValueError(f"The capture holds {count} replies. Split it at each message_start.")
    return events
