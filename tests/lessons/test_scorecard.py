"""The scorecard judges behaviour: unlike designs pass it, and each flaw fails its own scenario."""

import json
import time

import anthropic
import jsonschema
import pytest

import msglab
from msglab.course.cases import MODEL
from msglab.course.course import current

STAGES = ("writing_request", "preview_reply", "settle_reply", "assistant")
MARKER = {"type": "ephemeral"}


def on_the_kit(client, messages, tools, functions, handbook, show):
    clock, due = msglab.clock(client), 0

    def on_update(update):
        nonlocal due
        if whole := [field.value for field in update.fields if field.path == ("text",)]:
            show(whole[0])
        elif update.scanner and update.scanner.open_path == ("text",) and clock.now() >= due:
            due = clock.now() + 0.05
            show(update.scanner.open_string)

    system = [{"type": "text", "text": handbook, "cache_control": MARKER}]
    return msglab.run_conversation(
        messages, tools, functions, True, client, on_update=on_update, system=system
    ).text


def read_raw(client, request, show):
    """The blocks and stop reason of one reply, from the SDK's own events."""
    blocks, reason, due, clock = [], None, 0, msglab.clock(client)
    for event in client.beta.messages.create(**request, stream=True):
        if event.type == "content_block_start":
            blocks.append(event.content_block.to_dict() | {"raw": ""})
        elif event.type == "message_delta":
            reason = event.delta.stop_reason
        elif event.type == "content_block_delta" and event.delta.type == "text_delta":
            blocks[-1]["text"] += event.delta.text
        elif event.type == "content_block_delta":
            blocks[-1]["raw"] += event.delta.partial_json
        if blocks and (event.type == "content_block_stop" or clock.now() >= due):
            for closer in ("", '"}'):
                try:
                    show(json.loads(blocks[-1]["raw"] + closer)["text"])
                    due = clock.now() + 0.5
                except (ValueError, KeyError):
                    pass
    return blocks, reason


def on_raw_events(client, messages, tools, functions, handbook, show):
    """No thinking, the legacy header, one loop for turns and attempts, and a cut call is answered."""
    schemas = {tool["name"]: tool["input_schema"] for tool in tools}
    request = {
        "model": MODEL,
        "max_tokens": 8000,
        "thinking": {"type": "disabled"},
        "betas": ["fine-grained-tool-streaming-2025-05-14"],
        "system": [{"type": "text", "text": f"Follow this.\n{handbook}", "cache_control": MARKER}],
        "cache_control": MARKER,
        "tools": tools,
    }
    for _ in range(6):
        try:
            blocks, reason = read_raw(client, request | {"messages": messages}, show)
        except (anthropic.APIConnectionError, anthropic.APIStatusError):
            reason = None
        if reason is None:
            time.sleep(2)
            continue
        raws = {block.get("id"): block.pop("raw") for block in blocks}
        blocks = [block for block in blocks if block.get("text") != ""]
        calls = [block for block in blocks if block["type"] == "tool_use"]
        if reason == "end_turn":
            messages += [{"role": "assistant", "content": blocks}] if blocks else []
            return "".join(block["text"] for block in blocks)
        if not calls or reason not in ("tool_use", "max_tokens"):
            raise ValueError(reason)
        outcomes = {}
        try:
            for call in calls:
                try:
                    if reason == "max_tokens":
                        raise ValueError("The call was cut off. Write less.")
                    call["input"] = json.loads(raws[call["id"]] or "{}")
                    jsonschema.validate(call["input"], schemas[call["name"]])
                    outcomes[call["id"]] = {
                        "content": str(functions[call["name"]](**call["input"]))
                    }
                except Exception as error:
                    outcomes[call["id"]] = {"content": repr(error), "is_error": True}
        finally:
            stopped = {"content": "Interrupted.", "is_error": True}
            results = [
                {"type": "tool_result", "tool_use_id": c["id"], **outcomes.get(c["id"], stopped)}
                for c in calls
            ]
            messages += [
                {"role": "assistant", "content": blocks},
                {"role": "user", "content": results},
            ]
    raise TimeoutError


def from_lesson(*cells):
    """The names that these cells of the lesson define."""
    names = {"json": json, "msglab": msglab, "MODEL": MODEL}
    for source in cells:
        exec(source, names)
    return names


def cell(notebook, function):
    return next(c.source for c in notebook.cells if f"def {function}(" in c.source)


@pytest.fixture(scope="module")
def solved():
    return current().lesson_of("assistant").solved()


def failures(report):
    return {
        result.case.title: result.failure.happened for result in report.results if not result.passed
    }


@pytest.mark.parametrize("design", [on_the_kit, on_raw_events])
def test_unlike_designs_pass(design):
    report = msglab.check(design, "assistant")
    assert report.passed, failures(report)


def test_each_scenario_names_a_lesson():
    cases = [result.case for result in msglab.check(lambda *_: "", "assistant").results]
    assert len({case.title for case in cases}) == len(cases) == 22  # as the lesson says
    numbers = {case.revisit[:2] for case in cases}
    assert numbers == {"01", "02", "03", "04", "05", "06", "07", "09"}


@pytest.mark.parametrize("ending", ["", "All done.", RuntimeError(), KeyError("x")])
def test_doing_nothing_passes_nothing(ending):
    def idle(*_):
        if isinstance(ending, Exception):
            raise ending
        return ending

    assert len(failures(msglab.check(idle, "assistant"))) == 22


def test_the_naive_loop_fails_where_and_as_expected(solved):
    naive = from_lesson(cell(solved, "naive_assistant"))["naive_assistant"]
    expected = {
        "an empty reply": "a message with no content",
        "every reply is cut": "as though the reply had finished",
        "a refusal after a whole call": "as though the reply had finished",
        "tool_use with no call": "the API refused",
        "an empty text block": "the API refused",
        "a very fast model": "never called",
        "a long file, shown as it grows": "never called",
        "a raw line break in the input": "it ran `save_file",
        "text after the closing brace": "it ran `save_file",
        "valid JSON of the wrong shape": "append='false'",
        "a cut call that fits the schema": "it ran no tool",
        "the handbook is cached": "nothing was written",
        "an interrupt inside a tool": "cannot be sent on",
    }
    failed = failures(msglab.check(naive, "assistant"))
    assert failed.keys() == expected.keys()
    assert all(words in failed[title] for title, words in expected.items()), failed


def test_running_a_tool_twice_fails():
    def replays(client, messages, tools, functions, handbook, show):
        def twice(**arguments):
            functions["save_file"](**arguments)
            return functions["save_file"](**arguments)

        return on_the_kit(client, messages, tools, functions | {"save_file": twice}, handbook, show)

    assert "two breaks after a tool has run" in failures(msglab.check(replays, "assistant"))


@pytest.mark.parametrize("stage", STAGES[:3])
def test_a_blank_stage_leaves_the_scorecard_not_attempted(solved, stage):
    blank = current().lesson_of("assistant").blank()
    names = from_lesson(*(cell(blank if name == stage else solved, name) for name in STAGES))
    report = msglab.check(names["assistant"])
    assert repr(report) == "assistant: not attempted" and report.waits_for == stage


def test_the_demonstration_does_not_raise_under_nbgrader(solved, monkeypatch):
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    demonstration = next(c.source for c in solved.cells if "check(naive_assistant" in c.source)
    score = from_lesson(cell(solved, "naive_assistant"), demonstration)["score"]
    assert repr(score).startswith("assistant: not yet, 9 of 22")
