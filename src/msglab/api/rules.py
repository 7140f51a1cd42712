"""The API's request rules, as one table: its wording, our evidence, and the real cause.

`shape`, `options` and `history` find the faults; this table words them. Evidence is one of
  recorded  the wording is in a published recording of real traffic
  reported  the wording is in a public report
  docs      the rule and its wording are in Anthropic's documentation
  rule      the rule is documented or in the SDK, but the wording is ours
  unsure    inferred or disputed, and so only ever a warning
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple


class Rule(NamedTuple):
    evidence: Literal["recorded", "reported", "docs", "rule", "unsure"]
    message: str
    fix: str


@dataclass(frozen=True)
class Problem:
    """`message` is the API's wording, `fix` the cause in ours, `path` the place in your body.

    The path of a wrong field is spelled as the API spells it, with the kind of block or tool as
    one more step: `tools.0.custom.name`.
    """

    severity: Literal["error", "warning"]
    path: str
    message: str
    fix: str
    rule: str


_UNANSWERED = (
    "{at}: `tool_use` ids were found without `tool_result` blocks immediately after: {ids}. "
    "Each `tool_use` block must have a corresponding `tool_result` block in the next message."
)
_EXTRA = "{path}: Extra inputs are not permitted"
_WARMING = "`max_tokens=0` only warms the cache. Send it as a plain request."
_TWICE = "Was this cell run twice?"

# fmt: off
RULES = {
    # The shape of the body
    "unreadable": Rule("rule", "The request body is not valid JSON.", "{cause}"),
    "iterator": Rule(
        "unsure", "{path}: not checked",
        "The SDK takes an iterator, but it can be read only once. Make it a list to have the request checked."),
    "surrogate": Rule(
        "reported", "The request body is not valid JSON: no low surrogate in string",
        "This string holds half of a character, often an emoji cut in two. The Python SDK raises "
        "UnicodeEncodeError before sending it."),
    "required": Rule("reported", "{path}: Field required", "Add `{name}`."),
    "extra": Rule("reported", _EXTRA, "The API has no field `{name}` here. {advice}"),
    "sampling": Rule("reported", _EXTRA, "`{name}` was removed from the API, for every model. Leave it out."),
    "beta": Rule("unsure", _EXTRA, "`{name}` is taken only with the header of its beta."),
    "null": Rule("unsure", "{path}: Input should be an object",
                 "`model_dump()` adds null fields. Store `to_dict()`, or the blocks themselves."),
    "type": Rule("reported", "{path}: Input should be {wanted}", "It is {found}. {advice}"),
    "role": Rule(
        "rule", 'messages: Unexpected role "{role}". Allowed roles are "user" or "assistant"',
        "Write `user` or `assistant`, exactly. A tool's result goes in a `user` message, as a `tool_result` block."),
    "block_type": Rule(
        "rule", "{path}: Input tag '{tag}' found using 'type' does not match any of the expected tags",
        "This API has no `{tag}` block."),
    "new_block_type": Rule(
        "unsure", "{path}: Input tag '{tag}' found using 'type' does not match any of the expected tags",
        "`{tag}` is not a block that we know. Unless a beta defines it, check the spelling."),
    # Model and options
    "retired": Rule("recorded", "model: {model}", "This model is retired (404). Use a current one, such as `{default}`."),
    "unknown_model": Rule(
        "unsure", "model: {model}",
        "Not in the table of {date}, so its limits were not checked. A mistyped id gets a 404."),
    "max_tokens": Rule(
        "reported", "max_tokens: {asked} > {most}, which is the maximum allowed number of output tokens for {model}",
        "Ask for {most} or fewer."),
    "too_long": Rule(
        "recorded", "prompt is too long: {tokens} tokens > {most} maximum",
        "Shorten the input, dropping whole exchanges. This count is an estimate."),
    "warming_stream": Rule("reported", "stream cannot be true when max_tokens is 0", _WARMING),
    "warming": Rule("rule", "{what} when max_tokens is 0", _WARMING),
    "stop_sequence": Rule(
        "reported", "stop_sequences: each stop sequence must contain non-whitespace",
        "A bare newline cannot be a stop sequence. Have the model write a marker, and stop at that."),
    "thinking_type": Rule(
        "docs", '"thinking.type.{type}" is not supported for this model. Use "thinking.type.adaptive" '
        'and "output_config.effort" to control thinking behavior.',
        "Leave `thinking` out on {model}, or make it adaptive."),
    "thinking_budget": Rule(
        "rule", "`max_tokens` must be greater than `thinking.budget_tokens`, which must be at least 1024.",
        "Thinking is paid for out of `max_tokens`, so leave room for the answer."),
    "thinking_forced": Rule(
        "recorded", "Thinking may not be enabled when tool_choice forces tool use.",
        "Leave `thinking` out, or let `tool_choice` be auto."),
    # Tools
    "tool_name": Rule(
        "reported", "tools.{index}.custom.name: String should match pattern '^[a-zA-Z0-9_-]{{1,128}}$'",
        "Use only ASCII letters, digits, `_` and `-`: no spaces or dots."),
    "tool_twice": Rule("reported", "tools: Tool names must be unique.", "`{name}` is there twice. " + _TWICE),
    "schema": Rule(
        "reported", "tools.{index}.custom.input_schema: JSON schema is invalid. It must match JSON Schema draft 2020-12",
        "{cause}"),
    "format_schema": Rule("rule", "output_config.format.schema: JSON schema is invalid", "{cause}"),
    "schema_union": Rule(
        "reported", "tools.{index}.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level",
        "Move the union into a property."),
    "strict_open": Rule(
        "recorded", "{at}: For 'object' type, 'additionalProperties' must be explicitly set to false",
        'An enforced schema needs `"additionalProperties": False` on every object.'),
    "forced": Rule(
        "docs", 'tool_choice: type "tool" and "any" are not supported for this model.',
        "On {model}, leave `tool_choice` at auto and ask for the tool in the prompt."),
    "forced_missing": Rule("rule", "tool_choice: {what} not found in provided tools", "Force only a tool that is in `tools`."),
    "legacy_header": Rule(
        "rule", "The fine-grained-tool-streaming-2025-05-14 beta cannot be used with {toolset}.",
        "Drop the header, and set `eager_input_streaming` on each tool that needs it."),
    # Cache markers
    "markers": Rule(
        "reported", "A maximum of 4 blocks with cache_control may be provided. Found {count}.",
        "Markers count across tools, system and messages, and the top-level one too. Move the "
        "marker along as the conversation grows, and take the old one off."),
    "ttl_order": Rule(
        "reported", "{path}.cache_control.ttl: a ttl='1h' cache_control block must not come after a "
        "ttl='5m' cache_control block.", "Put the longer lifetime first: tools, then system, then messages."),
    "ttl_clash": Rule(
        "rule", "cache_control: the last cacheable block is already marked with another ttl.",
        "Mark `{block}` in one way only."),
    # Turns
    "no_messages": Rule("reported", "messages: at least one message is required", "Begin with a `user` message."),
    "many_messages": Rule("rule", "messages: at most 100000 messages are allowed", "Drop the oldest exchanges."),
    "assistant_first": Rule(
        "unsure", 'messages: first message must use the "user" role',
        "This has been both accepted and refused. Begin with a `user` message."),
    "prefill": Rule(
        "recorded", "This model does not support assistant message prefill. The conversation must end with a user message.",
        "The history ends with the assistant. Add the next `user` message. If the last reply was "
        "appended and the same list sent again: was this cell run twice?"),
    "system_first": Rule(
        "reported", "messages.0: use the top-level 'system' parameter for the initial system prompt",
        "Pass it as `system=...`, beside `messages`."),
    "system_model": Rule("docs", "role 'system' is not supported on this model", "On {model}, use the `system` parameter."),
    "system_after": Rule(
        "reported", "{path}: role 'system' must follow a 'user' message or an 'assistant' message ending in a server tool result",
        "Put it after the next `user` message."),
    "system_before": Rule(
        "reported", "{path}: role 'system' must precede an 'assistant' message or end the array",
        "Put it after the `user` message that follows it."),
    "empty_string": Rule(
        "recorded", "{path}: all messages must have non-empty content except for the optional final assistant message",
        "This message is empty. Leave it out."),
    "empty_user": Rule(
        "reported", "{path}: user messages must have non-empty content",
        "An empty list was appended, often results for a reply that made no call. Stop the loop instead."),
    "empty_text": Rule("reported", "{section}: text content blocks must be non-empty", "Drop text blocks that are `\"\"`."),
    "blank_text": Rule(
        "reported", "messages: text content blocks must contain non-whitespace text",
        "This turn is only whitespace. Leave it out."),
    "wrong_role": Rule("rule", "{path}: `{kind}` blocks can only be in `{role}` messages", "Give this message the role `{role}`."),
    # Calls and results
    "unanswered": Rule(
        "recorded", _UNANSWERED,
        "No result answers {ids}. Answer every call in the next message, with `is_error` if it "
        "failed or was interrupted."),
    "result_after_text": Rule(
        "reported", _UNANSWERED, "The result is there, but text comes before it. Put results first and text after them."),
    "result_too_late": Rule(
        "reported", _UNANSWERED, "The result is there, but another turn comes before it. Move it to just after the call."),
    "text_after_call": Rule(
        "recorded", _UNANSWERED, "The result is there, but the assistant's turn goes on with text after the call. Put the text first."),
    "orphan": Rule(
        "recorded", "{at}: unexpected `tool_use_id` found in `tool_result` blocks: {id}. Each `tool_result` "
        "block must have a corresponding `tool_use` block in the previous message.", "{cause}"),
    "call_twice": Rule("reported", "{at}: `tool_use` ids must be unique", "The same reply was appended twice. " + _TWICE),
    "result_twice": Rule(
        "reported", "{at}: each tool_use must have a single result. Found multiple `tool_result` blocks with id: {id}",
        "The same result was appended twice. " + _TWICE),
    "split_results": Rule(
        "unsure", "{path}: the results of one reply are spread over several messages",
        "They are probably merged. Put all of them in one `user` message to be sure."),
    "empty_error": Rule(
        "reported", "{at}.tool_result: content cannot be empty if `is_error` is true",
        "`str(error)` can be empty. Include the exception's type, as `repr(error)` does."),
    "status": Rule("rule", "{at}.tool_result.status: {what}", "Leave `status` out, unless the wait tool is in use."),
    # Thinking. Only a server can verify a signature, so the last two are the simulator's alone.
    "signature": Rule(
        "rule", "{at}: Invalid `signature` in `thinking` block",
        "The signature was lost or changed. Keep `signature_delta`, and send the block back as it came."),
    "thinking_edited": Rule(
        "docs", "{at}: `thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified.",
        "Send the block back as it came."),
    "thinking_moved": Rule(
        "docs", "{at}: Invalid `signature` in `thinking` block. The block is bound to a different conversation.",
        "The system prompt, the tools or an earlier message changed. Only append to a history."),
}
# fmt: on


def problem(rule: str, path: str, /, *, sure: bool = True, **fields: object) -> Problem:
    """A rule, worded for one place. `sure=False` makes a warning of it."""
    evidence, message, fix = RULES[rule]
    severity: Literal["error", "warning"] = "error" if sure and evidence != "unsure" else "warning"
    message, fix = (text.format(path=path, **fields).strip() for text in (message, fix))
    return Problem(severity, path, message, fix, rule)
