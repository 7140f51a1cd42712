"""The capstone's scenarios. Each is a fault that people have reported from the field."""

import json

from msglab.checks import Json, call, reply, simulator

from .desk import STORY, Desk, Scenario, cache_miss, mentions, poor_preview

MESSAGES, STOPPING, TOOLS = "01 Messages", "02 stop_reason", "03 Tool round trips"
STREAMING, TOOL_INPUT, INVALID = "04 Streaming", "05 Tool streaming", "06 Invalid JSON"
CACHING, FAILING = "07 Prompt caching", "09 When things fail"

NOTE = {"filename": "tide.md", "text": "High water at noon.", "append": True}
FILE = {"filename": "log.md", "text": STORY}
SAVE, DONE = call("save_file", NOTE), reply("All done.")
SAVED = [("save_file", NOTE)]
THOUGHT = {"type": "thinking", "thinking": "The user wants a note."}
BRIEF: Json = {"max_tokens": 4096, "stream": False}
HALF = "I have been through all of your files, and the one thing that you must not do is"


def _always(one: Json) -> list[Json]:
    return [one] * 50  # more requests than a check allows


def _lost_thinking(desk: Desk) -> str:
    last = desk.sim.requests[-1]
    sent_again = simulator(reply(THOUGHT)).client().messages.create(**desk.sim.requests[0] | BRIEF)
    thinks = any(block.type == "thinking" for block in sent_again.content)
    lost = thinks and not desk.blocks("thinking", last["messages"])
    return "the thinking block was not sent back" if lost else ""


def _lost_rows(desk: Desk) -> str:
    sent = json.dumps(desk.blocks("tool_result", desk.sim.requests[-1]["messages"]))
    return "" if "tide.md" in sent else "what the tool returned never reached the model"


def _blind_retry(desk: Desk) -> str:
    same = desk.sim.requests[0] == desk.sim.requests[1]
    return "it sent the very same request again, which would be cut at the same place" * same


def _kept_half(desk: Desk) -> str:
    kept = any(HALF.startswith(block["text"]) for block in desk.blocks("text"))
    return "the broken reply was kept in `messages`" if kept else ""


def _broken(title: str, given: str, raw: str, hint: str) -> Scenario:
    """A call that must not run, which the model puts right once it has been told."""
    wanted = "that call gets an error result, and only the model's second try runs"
    replies = [reply(call("save_file", raw)), reply(SAVE), DONE]
    return Scenario(title, INVALID, given, replies, wanted, hint, SAVED, errors=1)


PLAIN = Scenario(
    "thinking, then text", MESSAGES, "a reply with a thinking block and a text block",
    [reply(THOUGHT, "All done.")],
    "the reply is appended to `messages`, and its text is the answer",
    "Append the finished reply to `messages`. The answer is its text, and `content[0]` may be thinking.",
)  # fmt: skip

# What one finished reply can hold. Stage 3 is marked on these too.
REPLIES = [
    Scenario(
        "two calls after thinking", TOOLS, "a reply that thinks, reads one file and saves another",
        [reply(THOUGHT, call("read_file", {"filename": "log.md"}), SAVE), DONE],
        "both tools run once, and the whole reply goes back with both results",
        "Store the whole reply, thinking included, and then one `user` message that answers every call.",
        [("read_file", {"filename": "log.md"}), *SAVED], also=_lost_thinking,
    ),
    Scenario(
        "no arguments in, rows out", TOOLS, "a call to `list_files`, which returns a list of dicts",
        [reply(call("list_files", {})), DONE],
        "the tool runs, and its rows go back as text",
        "A call with no arguments sends no text. And a result's content is a string: use `json.dumps`.",
        [("list_files", {})], also=_lost_rows,
    ),
    Scenario(
        "a tool fails, another is unknown", TOOLS,
        "`read_file` raises a bare `PermissionError`, and there is no `print_file`",
        [reply(call("read_file", {"filename": "locked.md"}), call("print_file", {}), SAVE), DONE],
        "those two get error results, and the third call still runs",
        "Catch a tool's exception, and report its `repr` with `is_error`. Its `str` can be empty.",
        [("read_file", {"filename": "locked.md"}), *SAVED], errors=2,
    ),
    Scenario(
        "an empty text block", TOOLS, 'a reply whose first block is the text `""`, and then a call',
        [reply("", SAVE), DONE],
        "the tool runs, and the empty block is not sent back",
        "The API can send an empty text block, but will not take one back. Leave it out.",
        SAVED,
    ),
    Scenario(
        "an empty reply", STOPPING, "`end_turn` with no content at all, after a tool result",
        [reply(SAVE), reply()],
        'a normal ending with the answer `""`, and no empty message is stored',
        "An empty reply is a normal ending, but a message with no content cannot be stored.",
        SAVED, ends="",
    ),
    _broken(
        "a raw line break in the input", "a call whose `text` has a line break that is not escaped",
        '{"filename": "tide.md", "text": "High water\nat noon."}',
        "Do not run or repair input that does not parse. Answer with `is_error`, and let the model try again.",
    ),
    _broken(
        "text after the closing brace", 'a call that ends `"noon."}, "append": true}`',
        '{"filename": "tide.md", "text": "High water at noon."}, "append": true}',
        "A lenient parser drops the tail, and `append` with it. Parse the whole text strictly.",
    ),
    _broken(
        "valid JSON of the wrong shape", 'a call with `"append": "false"`, a string',
        '{"filename": "tide.md", "text": "High water at noon.", "append": "false"}',
        "JSON that parses can still break the schema. Test `runnable`, or validate it yourself.",
    ),
    Scenario(
        "an interrupt inside a tool", FAILING,
        "three calls, and the user interrupts the kernel during the second",
        [reply(SAVE, call("read_file", {"filename": "slow.md"}), call("list_files", {})), DONE],
        "the interrupt is raised, and `messages` has the reply and a result for every call",
        'Store the reply with stand-in results, such as "Interrupted: may have run", before any tool runs.',
        [*SAVED, ("read_file", {"filename": "slow.md"})], KeyboardInterrupt, errors=None,
    ),
]  # fmt: skip

PREVIEW_MISTAKES = [
    (mentions("in one second"), "Jupyter drops output that comes too fast. Skip updates that follow too soon."),
    (mentions("not the file so far"), "Show the decoded text so far, which is `scanner.open_string`."),
    (mentions("end of the file"), "The last piece needs showing too, however soon it comes."),
]  # fmt: skip
PREVIEWS = [
    Scenario(
        "a long file, shown as it grows", TOOL_INPUT, "a file that takes about nine seconds to write",
        [reply("Here it comes.", call("save_file", FILE)), DONE],
        "`show` gets the file so far, again and again, and at last all of it",
        "Stream fine-grained, and show the open string as it grows. Take times from `msglab.clock(client)`.",
        [("save_file", FILE)], also=lambda desk: poor_preview(desk, 5), mistakes=PREVIEW_MISTAKES,
    ),
    Scenario(
        "a very fast model", STREAMING, "the same file, written in less than a second",
        [reply(call("save_file", FILE)), DONE],
        "at most 20 updates a second, and then the whole file",
        "Show the file as it grows, at most 20 times a second, and once more when it is whole.",
        [("save_file", FILE)], also=lambda desk: poor_preview(desk, 0), speed=1000,
        mistakes=PREVIEW_MISTAKES,
    ),
]  # fmt: skip

# What only the loop can get right.
LOOPS = [
    Scenario(
        "a model that never stops", TOOLS, "every reply is another call",
        _always(reply(call("list_files", {}))),
        "it gives up, with an exception",
        "Count the turns, and raise an exception at the limit.",
        None, Exception,
    ),
    Scenario(
        "every reply is cut", STOPPING, "each reply stops in mid-sentence at `max_tokens`",
        _always(reply(HALF, stop_reason="max_tokens")),
        "it gives up, with an exception",
        "A cut reply is no answer. Try a few times with more room (128,000 is the most), and then raise.",
        ends=Exception,
    ),
    Scenario(
        "a refusal after a whole call", STOPPING, "a complete call, and then the stop reason `refusal`",
        _always(reply("Saving it now.", SAVE, stop_reason="refusal")),
        "nothing runs, nothing is stored, and it raises an exception",
        "Only `tool_use` lets a tool run, and only `end_turn` is an answer. Raise for a reason you do not expect.",
        ends=Exception,
    ),
    Scenario(
        "tool_use with no call", STOPPING, "the stop reason is `tool_use`, but the reply is only text",
        _always(reply("I will save it.", stop_reason="tool_use")),
        "it gives up, with an exception",
        "With no call there is nothing to answer, and no answer to return. Raise, and store nothing.",
        ends=Exception,
    ),
    Scenario(
        "a cut call that fits the schema", INVALID, '`max_tokens` strikes at `"append": tr`',
        [reply(call("save_file", json.dumps(NOTE)[:-3]), stop_reason="max_tokens"), reply(SAVE), DONE],
        "the cut call, which would overwrite the file, does not run, and the next try does",
        "Never run a cut call, however whole it looks. Send the request again with a larger `max_tokens`.",
        SAVED, errors=None, also=_blind_retry,
    ),
    Scenario(
        "the handbook is cached", CACHING, "two conversations, with different questions",
        [DONE, DONE],
        "the second reads the handbook from the cache",
        "Put `cache_control` on the handbook's own block, with nothing that changes ahead of it.",
        also=lambda desk: cache_miss(desk.sim.requests[0], desk.sim.requests[-1]),
        questions=("Is it grey or gray?", "How do I write a date?"),
    ),
    Scenario(
        "a stream that just ends", FAILING, "the first stream ends halfway, with no error",
        [reply(HALF, fault="early_end"), DONE],
        "the half is thrown away, and the request is sent again",
        "A reply with no stop reason is not finished, though nothing was raised. Send the request again.",
        also=_kept_half,
    ),
    Scenario(
        "two breaks after a tool has run", FAILING,
        "after a save, an `overloaded_error` event and then a connection reset, both in mid-stream",
        [reply(SAVE), reply(HALF, fault="error_event"), reply(HALF, fault="reset"), DONE],
        "the third attempt finishes, and the tool has run once",
        "The SDK does not retry once a stream has begun. Give each request three attempts of your own.",
        SAVED, also=_kept_half,
    ),
    Scenario(
        "an outage that lasts", FAILING, "every stream breaks halfway",
        _always(reply(HALF, fault="error_event")),
        "it gives up, with an exception",
        "Count the attempts, and raise an exception after the last.",
        ends=Exception,
    ),
    Scenario(
        "an interrupt in mid-stream", FAILING, "the user interrupts the kernel while a file is streaming",
        [reply(call("save_file", FILE), fault="interrupt"), DONE],
        "nothing runs, and `KeyboardInterrupt` is raised",
        '`record` turns an interrupt into the outcome "interrupted". Do not retry: raise `KeyboardInterrupt`.',
        ends=KeyboardInterrupt,
    ),
]  # fmt: skip
