"""Short ways to write request bodies."""

import base64
import io

from PIL import Image

MODEL = "claude-haiku-5-5"
MARK = {"cache_control": {"type": "ephemeral"}}
HOUR = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
DOCUMENT = "The harbour light turns once in ten seconds. " * 120  # well over 512 tokens


def attached(kind, media_type, data):
    """An image or a document. Bytes are encoded, and a string is sent as it stands."""
    data = base64.b64encode(data).decode() if isinstance(data, bytes) else data
    return {"type": kind, "source": {"type": "base64", "media_type": media_type, "data": data}}


def drawn(width=1, height=1, format="png", **options):
    file = io.BytesIO()
    Image.new("1", (width, height)).save(file, format, **options)
    return file.getvalue()


def image(width=1, height=1, format="png"):
    return attached("image", f"image/{format}", drawn(width, height, format))


def pdf(pages=1):
    more = [Image.new("1", (1, 1)) for _ in range(pages - 1)]
    return attached(
        "document", "application/pdf", drawn(format="pdf", save_all=True, append_images=more)
    )


PIXEL = image()


def body(*messages, **options):
    return {"model": MODEL, "max_tokens": 50, "messages": list(messages or [user("Hi")])} | options


def _message(role, content):
    one_string = len(content) == 1 and isinstance(content[0], str)
    return {"role": role, "content": content[0] if one_string else list(content)}


def user(*content):
    return _message("user", content)


def assistant(*content):
    return _message("assistant", content)


def system(*content):
    return _message("system", content)


def text(words, **fields):
    return {"type": "text", "text": words} | fields


def call(id="a", **fields):
    return {"type": "tool_use", "id": id, "name": "look", "input": {"at": "sea"}} | fields


def result(id="a", **fields):
    return {"type": "tool_result", "tool_use_id": id, "content": "calm"} | fields


def tool(name="look", **fields):
    schema = {"type": "object", "properties": {"at": {"type": "string"}, "n": {"type": "integer"}}}
    return {"name": name, "description": "Look at something.", "input_schema": schema} | fields


def exchange(*reply, answer=(), **options):
    """A question, a reply and the answer to it. By default they are a call and its result."""
    turns = user("Hi"), assistant(*reply or [call()]), user(*answer or [result()])
    return body(*turns, **options)


def cached(*messages, **options):
    return body(*messages, **{"system": [text(DOCUMENT, **MARK)]} | options)


def without(holder, key):
    return {k: v for k, v in holder.items() if k != key}


def counting(request):
    """The part of a request that count_tokens takes."""
    return {k: v for k, v in request.items() if k not in ("max_tokens", "stream", "diagnostics")}


def post(client, request, path="/v1/messages"):
    """Send a body as it stands, past the argument checks of `create()`."""
    return client.post(path, body=request, cast_to=object)


def pattern(usage):
    """ "write", "read", "read+write" or "nothing", for a usage as an object or a dict."""
    counts = dict(usage)
    kinds = {"read": "cache_read_input_tokens", "write": "cache_creation_input_tokens"}
    return "+".join(name for name, key in kinds.items() if counts.get(key)) or "nothing"


def total_input(usage):
    return sum(count or 0 for key, count in dict(usage).items() if key.endswith("input_tokens"))
