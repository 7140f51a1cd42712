"""Requests with the verdict that each must get, for check_request and the simulator alike."""
# ruff: noqa: E501

import json
from pathlib import Path

from api.bodies import (
    HOUR,
    MARK,
    PIXEL,
    assistant,
    body,
    call,
    exchange,
    result,
    system,
    text,
    tool,
    user,
    without,
)  # fmt: skip

CASES = json.loads((Path(__file__).parents[1] / "cases/requests.json").read_text(encoding="utf-8"))
HI, OLD = user("Hi"), "claude-haiku-4-5"
ANY, ENABLED = {"type": "any"}, {"type": "enabled", "budget_tokens": 1024}
WAIT = {"type": "wait_20261101", "name": "wait"}
LEGACY = {"anthropic-beta": "fine-grained-tool-streaming-2025-05-14"}
CLOSED = {"type": "object", "properties": {}, "additionalProperties": False}
THOUGHT = {"type": "thinking", "thinking": "", "signature": "A" * 120}
DIRECTIVE = {"role": "system", "output_config": {"effort": "low"}}
UNANSWERED = (
    "messages.2: `tool_use` ids were found without `tool_result` blocks immediately after: {}. "
    "Each `tool_use` block must have a corresponding `tool_result` block in the next message."
)
ORPHAN = (
    "messages.{}: unexpected `tool_use_id` found in `tool_result` blocks: {}. Each `tool_result` "
    "block must have a corresponding `tool_use` block in the previous message."
)
THINKING = (
    '"thinking.type.{}" is not supported for this model. Use "thinking.type.adaptive" and '
    '"output_config.effort" to control thinking behavior.'
)


def formatted(schema, **options):
    return body(output_config={"format": {"type": "json_schema", "schema": schema}}, **options)


def with_schema(**schema):
    return body(tools=[tool(input_schema=schema)])


def marked(count):
    return [text(str(i), **MARK) for i in range(count)]


# fmt: off
# The rule of the first error, the request, the start of the API's message, and part of the fix.
REFUSED = [
    ("required", without(body(), "max_tokens"), "max_tokens: Field required", "Add `max_tokens`"),
    ("required", without(body(), "model"), "model: Field required", "Add `model`"),
    ("required", body({"role": "user"}), "messages.0.content: Field required", "Add `content`"),
    ("required", body(tools=[without(tool(), "input_schema")]), "tools.0.custom.input_schema: Field required", "Add"),
    ("required", with_schema(properties={}), "tools.0.custom.input_schema.type: Field required", "Add `type`"),
    ("required", body(tools=[tool()], tool_choice={"type": "tool"}), "tool_choice.tool.name: Field required", "Add"),
    ("required", exchange(answer=[result(content=[{"row": 1}])]), "messages.2.content.0.tool_result.content.0", "Add"),
    ("required", formatted(None), "output_config.format.schema: Field required", "Add `schema`"),
    ("extra", body(max_token=5), "max_token: Extra inputs are not permitted", "Did you mean `max_tokens`?"),
    ("extra", body(fine_grained=True), "fine_grained: Extra inputs are not permitted", "eager_input_streaming"),
    ("extra", body(tools=[tool(parameters={})]), "tools.0.custom.parameters: Extra inputs", "`input_schema`"),
    ("extra", body(HI | {"usage": {}}), "messages.0.usage: Extra inputs", "not the whole reply"),
    ("extra", exchange(THOUGHT | MARK, call()), "messages.1.content.0.thinking.cache_control: Extra", "no field"),
    ("extra", body(tools=[WAIT | {"eager_input_streaming": True}]), "tools.0.wait_20261101.eager_", "custom tool"),
    *(("sampling", body(model=model, **{name: 1}), f"{name}: Extra inputs are not permitted", "removed")
      for name, model in [("temperature", OLD), ("top_p", "claude-opus-5"), ("top_k", "claude-opus-5-6")]),
    ("type", exchange(call(input='{"at": ')), "messages.1.content.0.tool_use.input: Input should be an object", "{}"),
    ("type", exchange(answer=[result(content={"a": 1})]), "messages.2.content.0.tool_result.content: In", "json.dumps"),
    ("type", body({"role": "user", "content": 3}), "messages.0.content: Input should be a valid list", "int"),
    ("type", with_schema(type="array"), "tools.0.custom.input_schema.type: Input should be 'object'", "'array'"),
    ("type", body(tools=[{"type": "function", "function": {}}]), "tools.0.type: Input should be", "another API"),
    ("type", body(max_tokens=True), "max_tokens: Input should be a valid integer", "bool"),
    ("type", body(max_tokens=-1), "max_tokens: Input should be greater than or equal to 0", "-1"),
    ("type", body(system=[PIXEL]), "system.0.type: Input should be 'text'", "'image'"),
    ("type", body(cache_control={"type": "ephemeral", "ttl": "2h"}), "cache_control.ttl: Input should be", "'2h'"),
    ("role", body(HI, {"role": "tool", "content": "calm"}), 'messages: Unexpected role "tool"', "`tool_result`"),
    ("block_type", body(user({"type": "image_url"})), "messages.0.content.0: Input tag 'image_url'", "no `image_url`"),
    ("max_tokens", body(max_tokens=64001, model=OLD),
     f"max_tokens: 64001 > 64000, which is the maximum allowed number of output tokens for {OLD}", "64000 or fewer"),
    ("too_long", body(user("four" * 500_000), model=OLD), "prompt is too long: 500007 tokens > 200000 maximum", "Shorten"),
    ("warming_stream", body(max_tokens=0, stream=True), "stream cannot be true when max_tokens is 0", "warms"),
    ("warming", body(max_tokens=0, tools=[tool()], tool_choice=ANY), "tool_choice cannot", "warms"),
    ("warming", body(max_tokens=0, model=OLD, thinking=ENABLED), "thinking cannot", "warms"),
    ("warming", formatted(CLOSED, max_tokens=0), "output_config.format cannot", "warms"),
    ("stop_sequence", body(stop_sequences=["END", "\n"]),
     "stop_sequences: each stop sequence must contain non-whitespace", "newline"),
    ("thinking_type", body(model="claude-sonnet-5-6", thinking={"type": "disabled"}), THINKING.format("disabled"), "Leave"),
    ("thinking_type", body(model="claude-opus-4-7", max_tokens=2000, thinking=ENABLED), THINKING.format("enabled"), "Leave"),
    ("thinking_budget", body(model=OLD, thinking=ENABLED | {"budget_tokens": 10}), "`max_tokens` must be greater", "room"),
    ("thinking_budget", body(model=OLD, max_tokens=1024, thinking=ENABLED), "`max_tokens` must be greater", "room"),
    ("thinking_forced", body(model=OLD, max_tokens=2000, thinking=ENABLED, tools=[tool()], tool_choice=ANY),
     "Thinking may not be enabled when tool_choice forces tool use.", "auto"),
    *(("tool_name", body(tools=[tool(), tool(name)]),
       "tools.1.custom.name: String should match pattern '^[a-zA-Z0-9_-]{1,128}$'", "ASCII")
      for name in ["get weather", "a.b", "날씨", "", "look\n", "x" * 129]),
    ("tool_twice", body(tools=[tool(), tool()]), "tools: Tool names must be unique.", "run twice?"),
    ("schema", with_schema(type="object", properties={"at": {"type": "str"}}),
     "tools.0.custom.input_schema: JSON schema is invalid. It must match JSON Schema draft 2020-12", "properties.at.type"),
    *(("schema_union", with_schema(type="object", **{union: [{}]}),
       "tools.0.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level", "property")
      for union in ["oneOf", "allOf", "anyOf"]),
    ("format_schema", formatted(CLOSED | {"required": "at"}), "output_config.format.schema: JSON schema is", "required"),
    ("strict_open", body(tools=[tool(strict=True)]), "tools.0.custom: For 'object' type", "every object"),
    ("strict_open", formatted(CLOSED | {"properties": {"a": {"type": "array", "items": {"type": "object"}}}}),
     "output_config.format.schema: For 'object' type, 'additionalProperties' must be explicitly set to false", "every"),
    ("forced", body(model="claude-sonnet-5-6", tools=[tool()], tool_choice=ANY),
     'tool_choice: type "tool" and "any" are not supported for this model.', "in the prompt"),
    ("forced_missing", body(tools=[tool()], tool_choice={"type": "tool", "name": "b"}), "tool_choice: Tool 'b'", "`tools`"),
    ("forced_missing", body(tool_choice=ANY, mcp_servers=[]), "tool_choice: A tool", "`tools`"),
    *(("legacy_header", body(tools=[{"type": f"{kind}_toolset_20260801"}], extra_headers=LEGACY),
       "The fine-grained-tool-streaming-2025-05-14 beta", "Drop the header") for kind in ["computer", "browser"]),
    *(("markers", request, "A maximum of 4 blocks with cache_control may be provided. Found 5.", "take the old one off")
      for request in [
          body(user(*marked(2)), system=marked(2), tools=[tool(**MARK)]),
          body(system=marked(4), **MARK),
          exchange(answer=[result(content=marked(2))], system=marked(3)),
          body(system=marked(4), tools=[{"type": "web_search_20250305", "name": "web_search"} | MARK])]),
    ("ttl_order", body(system=[text("a", **MARK), text("b", **HOUR)]),
     "system.1.cache_control.ttl: a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block.",
     "longer lifetime first"),
    ("ttl_clash", body(user(text("a", **HOUR)), **MARK), "cache_control: the last cacheable", "messages.0.content.0"),
    ("no_messages", body(messages=[]), "messages: at least one message is required", "Begin"),
    ("prefill", body(HI, assistant("{")),
     "This model does not support assistant message prefill. The conversation must end with a user message.", "twice?"),
    ("system_first", body(system("Be brief."), HI),
     "messages.0: use the top-level 'system' parameter for the initial system prompt", "`system=...`"),
    ("system_model", body(HI, system("Be brief."), model=OLD), "role 'system' is not supported on this model", OLD),
    ("system_after", body(HI, assistant("Yes?"), system("Be brief.")),
     "messages.2: role 'system' must follow a 'user' message or an 'assistant' message ending in a server tool result",
     "after the next"),
    ("system_before", body(HI, system("Be brief."), HI),
     "messages.1: role 'system' must precede an 'assistant' message or end the array", "after the `user`"),
    ("empty_string", body(user("")),
     "messages.0: all messages must have non-empty content except for the optional final assistant message", "empty"),
    ("empty_user", body(HI, assistant("Yes?"), user()), "messages.2: user messages must have non-empty content", "loop"),
    ("empty_text", exchange(text(""), call()), "messages: text content blocks must be non-empty", "Drop"),
    ("empty_text", body(system=[text("", **MARK)]), "system: text content blocks must be non-empty", "Drop"),
    ("blank_text", body(user(" \n")), "messages: text content blocks must contain non-whitespace text", "whitespace"),
    ("wrong_role", body(user(call())), "messages.0.content.0: `tool_use` blocks can only be in", "`assistant`"),
    ("wrong_role", body(HI, assistant(call()), assistant(result())), "messages.2.content.0: `tool_result`", "`user`"),
    ("unanswered", exchange(answer=["And now?"]), UNANSWERED.format("a"), "No result answers a"),
    ("unanswered", exchange(call("a"), call("b"), call("c")), UNANSWERED.format("b, c"), "No result answers b, c"),
    ("result_after_text", exchange(answer=[text("Here:"), result()]), UNANSWERED.format("a"), "text comes before it"),
    ("result_after_text", exchange(call("a"), call("b"), answer=[result("a"), text("and"), result("b")]),
     UNANSWERED.format("b"), "text comes before it"),
    ("result_after_text", body(HI, assistant(call()), HI, user(result())), UNANSWERED.format("a"), "text comes before"),
    ("text_after_call", exchange(call(), text("I will look.")), UNANSWERED.format("a"), "Put the text first"),
    ("orphan", body(user(result())), ORPHAN.format("0.content.0", "a"), "drop whole exchanges"),
    ("orphan", body(HI, user(result())), ORPHAN.format("0.content.1", "a"), "Append the whole reply"),
    ("orphan", exchange(answer=[result("z")]), ORPHAN.format("2.content.0", "z"), "Copy `id`"),
    ("orphan", body(*exchange()["messages"], assistant("Calm."), user(result())), ORPHAN.format("4.content.0", "a"), "twice?"),
    ("orphan", body(HI, assistant(call()), HI, assistant("Eh?"), user(result())), ORPHAN.format("4.content.0", "a"), "further up"),
    ("call_twice", body(HI, assistant(call()), assistant(call()), user(result())),
     "messages.1.content.1: `tool_use` ids must be unique", "run twice?"),
    ("result_twice", exchange(answer=[result(), result()]),
     "messages.2.content.1: each tool_use must have a single result. Found multiple `tool_result` blocks with id: a",
     "run twice?"),
    *(("empty_error", exchange(answer=[result(**fields)]),
       "messages.2.content.0.tool_result: content cannot be empty if `is_error` is true", "repr(error)")
      for fields in [{"is_error": True, "content": ""}, {"status": "failed", "content": []}]),
    ("status", exchange(answer=[result(status="completed", is_error=False)]), "messages.2.content.0.tool_r", "Leave"),
    ("status", exchange(answer=[result(status="running")]), "messages.2.content.0.tool_result.status", "wait tool"),
    ("signature", exchange(THOUGHT | {"signature": ""}, call()), "messages.1.content.0: Invalid `signature`", "lost"),
]

# The evidence is unsure, so each gets one warning, and the simulator answers it.
WARNED = [
    ("assistant_first", body(assistant("Hello."), HI)),
    ("empty_string", body(HI, assistant(), HI)),
    ("split_results", body(HI, assistant(call("a"), call("b")), user(result("a")), user(result("b")))),
    ("null", exchange(call(caller=None))),
    ("beta", body(output_config={"task_budget": {"type": "tokens", "total": 20000}})),
    ("new_block_type", body(user({"type": "tool_results"}))),
    ("forced", body(model="claude-opus-5-6", tools=[tool()], tool_choice=ANY)),
    ("system_model", body(HI, system("Be brief."), model="claude-sonnet-5")),
    ("thinking_type", body(thinking={"type": "disabled"}, output_config={"effort": "max"})),
    ("thinking_budget", body(model=OLD, thinking=ENABLED, tools=[tool()])),
    ("markers", body(user(*marked(4)), **MARK)),
]

ACCEPTED = {
    "one role twice": body(HI, HI, assistant("Yes?"), assistant("Well?"), HI),
    "a system turn last": body(HI, system("Be brief.")),
    "a system turn before a reply": body(HI, system("Be brief."), assistant("Yes."), HI),
    "prefill on an old model": body(HI, assistant("{"), model=OLD),
    "an empty final reply": body(HI, assistant(""), model=OLD),
    "results in any order": exchange(call("a"), call("b"), answer=[result("b"), result("a"), text("Go on.")]),
    "whitespace beside a call": exchange(text("\n\n"), call()),
    "a result with no content": exchange(answer=[without(result(), "content")]),
    "a result with an image": exchange(answer=[result(content=[text("See:"), PIXEL])]),
    "a past input that fits no schema": exchange(call(input={"n": "x"}), tools=[tool()]),
    "a real signature": exchange(THOUGHT, call()),
    "a name of 128 characters": body(tools=[tool("x" * 128)]),
    "a union below the top": with_schema(type="object", properties={"a": {"anyOf": [{"type": "string"}]}}),
    "a pattern that Python lacks": with_schema(type="object", propertyNames={"not": {"type": "null", "pattern": r"\p{L}"}}),
    "a forced tool": body(tools=[tool()], tool_choice={"type": "tool", "name": "look"}),
    "thinking disabled": body(thinking={"type": "disabled"}, output_config={"effort": "high"}),
    "a thinking budget": body(model=OLD, max_tokens=1025, thinking=ENABLED),
    "the largest limit": body(max_tokens=128_000),
    "warming": body(max_tokens=0),
    "many stop sequences": body(stop_sequences=[f"\nEND{i}" for i in range(50)]),
    "four markers": body(user(*marked(2)), system=[text("a", **HOUR)], tools=[tool(**HOUR)]),
    "three markers and the automatic one": body(system=marked(3), **MARK),
    "the legacy header": body(tools=[tool()], extra_headers=LEGACY),
    "null options": body(tools=[tool(eager_input_streaming=None, cache_control=None)], speed=None),
    "an output format": formatted(CLOSED),
}
# fmt: on
