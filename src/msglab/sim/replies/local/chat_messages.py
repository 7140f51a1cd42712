"""A request as plain chat messages, which a model with no tool calling of its own can read."""

import json

from ....api.body import Json, blocks_of, turns_of
from ...plan import compact
from ..question import Question
from .chat_server import ChatFailure

# Small models are trained on calls in about this form, so it needs no tool calling of the server's.
_HOW_TO_CALL = """\
You can call functions. You are given a question and a set of functions. If one of them serves the \
question, call it. If none of the functions can be used, make no call.

You have access to the following tools:
<tools>{tools}</tools>

The output must be a JSON list in this format, and no other text:
[{{"name": "func_name", "arguments": {{"argument1": "value1"}}}}]
If no function call is needed, give an empty list: []"""
_HOW_TO_FILL = (
    "Extract the {fields} from the text, exactly as written. Compose only what is not there."
)
_HOW_TO_FILL_AFTER_RESULTS = (
    "Extract the {fields} for the next call, from the text or from the results."
)
# A small model would rather call any tool than none, so it is offered tools that mean none.
_NO_CALL = {
    "answer": "Chat, or write any text, such as a story or a poem.",
    "explain": "Answer a question of general knowledge, or explain a word or an idea.",
}
_NO_INPUT = {"type": "object", "properties": {}, "required": []}


def offered_tools(question: Question) -> dict[str, Json]:
    """The request's tools and, unless a call is forced, those that stand for no call."""
    offered = dict(question.tools)
    for name, about in ({} if question.must_call else _NO_CALL).items():
        while name in offered:
            name += "_yourself"
        offered[name] = {"description": about, "input_schema": _NO_INPUT}
    return offered


def for_choice(body: Json, question: Question) -> list[Json]:
    return _chat(body, [question.system, _how_to_call(question)], "")


def for_input(body: Json, question: Question, tool: Json, taken: list[Json]) -> list[Json]:
    """Asked for a call, a small model invents values. Asked to extract them, it copies them.

    `taken` has the inputs that this reply already gives the tool.
    The messages begin as those of the choice do, so the server need not read the tools again.
    """
    fields = ", ".join(tool["input_schema"].get("properties") or ["input"])
    how = _HOW_TO_FILL_AFTER_RESULTS if question.results else _HOW_TO_FILL
    task = f"{tool.get('description', '')} {how.format(fields=fields)}".strip()
    instructions = [question.system, _how_to_call(question)]
    if question.results:  # the last message is a result, so the prompt is said again
        messages = _chat(body, instructions, f"Text: {question.prompt}\n\n{task}")
    else:
        messages = _chat(body, instructions, task)
        messages[-1]["content"] = f"Text: {messages[-1]['content']}"
    for given in taken:
        messages.append({"role": "assistant", "content": compact(given)})
        messages.append({"role": "user", "content": "Now the next one."})
    return messages


def for_text(body: Json, question: Question) -> list[Json]:
    tools = [f"- {name}: {tool.get('description', '')}" for name, tool in question.tools.items()]
    listing = "\n".join(["You have these tools:", *tools]) if tools else ""
    task = ""
    if question.schema is not None:
        task = f"Reply with JSON that fits this schema: {compact(question.schema)}"
    return _chat(body, [question.system, listing], task)


def _how_to_call(question: Question) -> str:
    tools = [
        {
            "name": name,
            "description": tool.get("description", ""),
            "parameters": tool["input_schema"],
        }
        for name, tool in offered_tools(question).items()
    ]
    return _HOW_TO_CALL.format(tools=json.dumps(tools, ensure_ascii=False))


def _chat(body: Json, instructions: list[str], task: str) -> list[Json]:
    parts = [("system", text) for text in instructions]
    names: dict[str, str] = {}
    for turn in turns_of(body["messages"]):
        names |= {call["id"]: call["name"] for call in turn.of_type("tool_use")}
        if turn.role != "system":
            parts += [(turn.role, _as_text(block, names)) for block in turn.blocks]
    messages: list[Json] = []
    for role, text in [*parts, ("user", task)]:
        if text and messages and messages[-1]["role"] == role:
            messages[-1]["content"] += f"\n\n{text}"
        elif text:
            messages.append({"role": role, "content": text})
    return messages


def _as_text(block: Json, names: dict[str, str]) -> str:
    """`names` has the tool of each call, by the call's id."""
    match block:
        case {"type": "text", "text": text} | {"source": {"type": "text", "data": text}}:
            return str(text)
        case {"type": "thinking" | "redacted_thinking"}:
            return ""
        case {"type": "tool_use"}:
            return f"I call {block['name']} with {compact(block['input'])}"
        case {"type": "tool_result"}:
            result = "\n".join(_as_text(part, names) for part in blocks_of(block.get("content")))
            outcome = "failed" if block.get("is_error") else "returned"
            return f"The tool {names.get(block['tool_use_id'], '')} {outcome}: {result}"
        case {"source": {"type": "content", "content": content}} | {
            "type": "search_result",
            "content": content,
        }:
            return "\n".join(_as_text(part, names) for part in blocks_of(content))
    raise ChatFailure(f"reads only text, and this request has a block of type {block['type']}.")
