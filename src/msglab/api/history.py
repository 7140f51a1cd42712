"""The rules on a request's turns, and on the pairing of calls with results.

The API merges consecutive messages of one role before it looks, and its errors count turns in
the merged list. So a problem's `message` can name another index than its `path`, which is the
place in the list as it was written.
"""

from collections.abc import Iterator
from itertools import takewhile

from .body import Json, Turn, blocks_of, is_custom, is_directive, turns_of
from .models import MODELS
from .rules import Problem, problem

_HOME = {"tool_use": "assistant", "thinking": "assistant", "tool_result": "user"}


def check_history(body: Json) -> Iterator[Problem]:
    turns = turns_of(body["messages"])
    if not turns or len(body["messages"]) > 100_000:
        yield problem("many_messages" if turns else "no_messages", "messages")
        return
    yield from _content(body, turns)
    yield from _results(body, turns)
    yield from _calls(turns)
    yield from _roles(body, turns)


def _content(body: Json, turns: list[Turn]) -> Iterator[Problem]:
    for i, block in enumerate(blocks_of(body.get("system"))):
        if block.get("text") == "":
            yield problem("empty_text", f"system.{i}", section="system")
    for i, message in enumerate(body["messages"]):
        final = i == len(body["messages"]) - 1 and message["role"] == "assistant"
        if not message.get("content") and not final and not is_directive(message):
            user = message["role"] == "user"
            rule = "empty_user" if user and message["content"] == [] else "empty_string"
            yield problem(rule, f"messages.{i}", sure=user)
    for n, turn in enumerate(turns):
        texts = [block["text"] for block in turn.of_type("text")]
        if texts and all(text.isspace() for text in texts) and len(texts) == len(turn.blocks):
            yield problem("blank_text", turn.path)
        for m, (path, block) in enumerate(zip(turn.paths, turn.blocks, strict=True)):
            kind = block["type"]
            if kind == "text" and not block["text"]:
                yield problem("empty_text", path, section="messages")
            elif _HOME.get(kind, turn.role) != turn.role:
                yield problem("wrong_role", path, kind=kind, role=_HOME[kind])
            elif kind == "thinking" and not block["signature"]:
                yield problem("signature", path, at=f"messages.{n}.content.{m}")


def _results(body: Json, turns: list[Turn]) -> Iterator[Problem]:
    """Each result must answer a call of the turn before, once."""
    waits = any(str(tool.get("type")).startswith("wait_") for tool in body.get("tools") or [])
    called: set[str] = set()
    answered: set[str] = set()
    running: set[str] = set()
    for n, turn in enumerate(turns):
        calls = {block["id"] for block in turns[n - 1].of_type("tool_use")} if n else set()
        called |= calls
        here: dict[str, str] = {}  # the message that holds each result of this turn
        for m, (path, block) in enumerate(zip(turn.paths, turn.blocks, strict=True)):
            if block["type"] != "tool_result" or turn.role != "user":
                continue
            id, at = block["tool_use_id"], f"messages.{n}.content.{m}"
            if id in running:
                running.remove(id)
            elif id in here:
                yield problem("result_twice", path, at=at, id=id)
            elif id not in calls:
                cause = _why_orphaned(id in answered, id in called, bool(calls))
                yield problem(
                    "orphan", path, sure=not body.get("thread"), at=at, id=id, cause=cause
                )
            here[id] = path.partition(".content")[0]
            answered.add(id)
            yield from _result_fields(block, path, at, waits)
            if block.get("status") == "running":
                running.add(id)
        if len(holders := {here[id] for id in calls & here.keys()}) > 1:
            yield problem("split_results", max(holders, key=lambda path: (len(path), path)))


def _why_orphaned(answered: bool, called: bool, others_wait: bool) -> str:
    if answered:
        return "That call was already answered, further up. Was this cell run twice?"
    if called:
        return "The call is further up. A result must be in the message just after its call."
    if others_wait:
        return "The reply before it made no call with this id. Copy `id` from the `tool_use` block."
    return (
        "The call is missing. Append the whole reply before its results, and when you trim a "
        "history, drop whole exchanges."
    )


def _result_fields(block: Json, path: str, at: str, waits: bool) -> Iterator[Problem]:
    status = block.get("status")
    if (block.get("is_error") or status == "failed") and not block.get("content"):
        yield problem("empty_error", path, at=at)
    if status and block.get("is_error") is not None:
        yield problem("status", path, at=at, what="cannot be sent together with `is_error`")
    if status == "running" and not waits:
        yield problem("status", path, at=at, what="`running` needs the wait tool")


def _calls(turns: list[Turn]) -> Iterator[Problem]:
    """Each call must have an id of its own, and a result at the head of the next turn."""
    seen: set[str] = set()
    answered_in = {
        block["tool_use_id"]: n
        for n, turn in enumerate(turns)
        for block in turn.of_type("tool_result")
    }
    for n, turn in enumerate(turns):
        if turn.role != "assistant":
            continue
        for m, (path, block) in enumerate(zip(turn.paths, turn.blocks, strict=True)):
            if block["type"] == "tool_use":
                if block["id"] in seen:
                    yield problem("call_twice", path, at=f"messages.{n}.content.{m}")
                seen.add(block["id"])
        ids = list(dict.fromkeys(block["id"] for block in turn.of_type("tool_use")))
        following = turns[n + 1].blocks if n + 1 < len(turns) else []
        head = takewhile(lambda block: block["type"] == "tool_result", following)
        leading = {block["tool_use_id"] for block in head}
        if missing := [id for id in ids if id not in leading]:
            where = min(answered_in.get(id, -1) for id in missing)
            late = "result_after_text" if where == n + 1 else "result_too_late"
            rule = late if where > n else "unanswered"
        elif ids and turn.blocks[-1]["type"] == "text" and turn.blocks[-1]["text"].strip():
            missing, rule = ids, "text_after_call"
        else:
            continue
        at = f"messages.{min(n + 1, len(turns) - 1)}"  # the API names the turn after the call
        culprit = turns[n + 1] if rule == "result_after_text" else turn
        yield problem(rule, culprit.path, at=at, ids=", ".join(missing))


def _roles(body: Json, turns: list[Turn]) -> Iterator[Problem]:
    model = MODELS.get(body["model"])
    if turns[0].role == "assistant":
        yield problem("assistant_first", "messages.0")
    for n, turn in enumerate(turns):
        if turn.role != "system":
            continue
        if n == 0:
            yield problem("system_first", turn.path)
            continue
        if model and not model.system_role:
            yield problem(
                "system_model", turn.path, sure=model.system_role is False, model=model.id
            )
        before = turns[n - 1]
        if before.role != "user" and not any(map(_is_server_result, before.blocks[-1:])):
            yield problem("system_after", turn.path)
        elif n + 1 < len(turns) and turns[n + 1].role != "assistant":
            yield problem("system_before", turn.path)

    last = turns[-1]
    paused = any(b["type"].endswith("_tool_use") or _is_server_result(b) for b in last.blocks)
    if last.role == "assistant" and not paused and not (model and model.prefill):
        could_pause = not all(map(is_custom, body.get("tools") or []))
        yield problem("prefill", last.path, sure=bool(model and last.blocks and not could_pause))


def _is_server_result(block: Json) -> bool:
    return bool(block["type"].endswith("_tool_result"))
