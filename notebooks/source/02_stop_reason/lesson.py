# /// lesson
# title = "stop_reason"
# question = "Is this reply finished?"
# minutes = 30
# marks = "Cut JSON 5, slider 15, more room 21, rare reasons 25"
# mistakes = "Parsing before reading `stop_reason`; taking an unknown reason for success"
# ///

# %% [markdown]
# Your program asks Claude for JSON and parses it. It works all week. On Friday someone asks for a
# longer list, and it dies with `JSONDecodeError`. The request succeeded, so you blame the model,
# and add "VALID JSON ONLY" to the prompt. It dies again. **The model made no mistake, so what
# broke the JSON?**
#
# By the end you will be able to:
#
# - tell a finished reply from one that only looks finished;
# - give a reply the room that it needs, thinking included;
# - do the right thing for each of the eight stop reasons, and for a ninth.
#
# *About 30 minutes. It uses the blocks and tokens of [lesson 01](01_messages.ipynb).*

# %%
import json
from typing import get_args

import anthropic
import pandas as pd

import msglab
from msglab import MODEL, views

client = msglab.connect()
print(msglab.describe(client))


# %% [markdown]
# ## The parser bug that is not one
#
# Two small helpers first. One builds a request, with thinking turned off until we are ready for
# it. The other joins a reply's text.


# %%
def request_for(prompt, max_tokens, **more):
    messages = [{"role": "user", "content": prompt}]
    request = {"model": MODEL, "max_tokens": max_tokens, "thinking": {"type": "disabled"}}
    return {**request, "messages": messages, **more}


def text_of(reply):
    return "".join(block.text for block in reply.content if block.type == "text")


# %% [markdown]
# > **Predict.** Five knots will not fit in 60 tokens. Will the API raise an error, will the model
# > write something shorter, or neither?

# %%
KNOTS = "List five knots as a JSON array, each with its name and use. No other text, no code fence."

cut = client.messages.create(**request_for(KNOTS, 60))
try:
    json.loads(text_of(cut))
except json.JSONDecodeError as error:
    print("JSONDecodeError:", error)

# %% [markdown]
# Neither. The call returned as usual, and the only complaint is the parser's, which sends you off
# to look for a stray quote. Look at the text, and at the one field that we skipped.

# %%
print(text_of(cut))
print("\nstop_reason:", cut.stop_reason, "| output tokens:", cut.usage.output_tokens)

assert cut.stop_reason == "max_tokens"

# %% [markdown]
# The JSON was fine as far as it went. `max_tokens` is **a knife, and not a hint**: the model does
# not plan its answer around it, and writes until it is cut off. And we were lucky to ask for JSON,
# which fails loudly. Cut prose raises nothing, and goes straight to your user.
#
# So every reply says why it ended, in `stop_reason`. **Look at it before you look at the content.**
# The value that you hope for is `end_turn`: the model stopped because it had finished.

# %%
whole = client.messages.create(**request_for(KNOTS, 2000))
assert whole.stop_reason == "end_turn"

text = text_of(whole)
knots = json.loads(text[text.index("[") : text.rindex("]") + 1])  # in case of a code fence
print(len(knots), "knots in", whole.usage.output_tokens, "tokens")

# %% [markdown]
# You pay for the tokens that were written, and not for the limit, so a generous limit costs nothing
# until it is used. If you want a short answer, ask for one in the prompt.
#
# ## Two more that you can ask for
#
# `stop_sequences` is a list of strings. As soon as the model writes one, the reply ends.
#
# > **Predict.** We want the riddle without its answer. Will the text end with `ANSWER:`?

# %%
RIDDLE = "Write a two-line riddle about a knot. Then write ANSWER: and the answer."
riddle = client.messages.create(**request_for(RIDDLE, 500, stop_sequences=["ANSWER:"]))
print(text_of(riddle))
print(riddle.stop_reason, repr(riddle.stop_sequence))

assert riddle.stop_reason == "stop_sequence" and "ANSWER:" not in text_of(riddle)

# %% [markdown]
# The sequence is left out of the text, and `stop_sequence` tells you which one it was.
#
# The fourth reason comes with **tools**, the subject of the next lesson. For now it is enough that
# you can describe a function to the model, and it can stop to ask you to call it. `tool_choice`
# makes sure that it does.

# %%
order_rope = {
    "name": "order_rope",
    "description": "Order rope from the chandler.",
    "input_schema": {
        "type": "object",
        "properties": {"metres": {"type": "integer"}, "note": {"type": "string"}},
        "required": ["metres"],
    },
}
ORDER = "Order 30 metres of mooring rope."

# %%
asking = client.messages.create(
    **request_for(ORDER, 500, tools=[order_rope], tool_choice={"type": "any"})
)
print(asking.stop_reason, [block.input for block in asking.content if block.type == "tool_use"])

assert asking.stop_reason == "tool_use"


# %% [markdown]
# `tool_use` means "your move". The reply is whole, but the work is not done.
#
# ## Where the knife falls
#
# A reply can hold thinking, text and a call, and `max_tokens` covers **all of them together**. To
# see that, we need the very same reply under many limits. So this function dictates one to a
# simulator of its own, whichever back end you are on.


# %%
def order_at(max_tokens, thinking):
    thought = "Thirty metres is easy. It must not stretch much, and it is no use after Friday."
    order = {"metres": 30, "note": "Polyester only. Cancel the order if it cannot come by Friday."}
    content = [
        {"type": "thinking", "thinking": thought},
        {"type": "text", "text": "Yes, I will order 30 metres if it can be here by Friday."},
        {"type": "tool_use", "name": "order_rope", "input": order},
    ]
    sim = msglab.Simulator(realtime=False)
    sim.queue({"content": content})
    mode = {"type": "adaptive" if thinking else "disabled"}
    request = request_for(ORDER, max_tokens, tools=[order_rope], thinking=mode)
    return sim.client().messages.create(**request)


# %% [markdown]
# `adaptive` is this model's default: it thinks when it sees fit. Because we dictated the thought,
# you can read it for once. Drag the slider down from the top, and predict each result first.
#
# 1. Find the lowest limit that still gives `tool_use`. Go one lower. What is gone from the call?
# 2. Find a limit at which the text reads like a finished sentence, and means something else.
# 3. Go down to 20. What would your user see? Now untick **Thinking**.

# %%
views.limit_slider(order_at, 150)

# %% [markdown]
# Two of those cuts deserve a cell each. The first is a reply with no text at all.

# %%
silent = order_at(20, thinking=True)
print(repr(text_of(silent)), "for", silent.usage.output_tokens, "tokens")

assert silent.stop_reason == "max_tokens" and [b.type for b in silent.content] == ["thinking"]

# %% [markdown]
# **Thinking spends the limit**, and it goes first. You were billed in full for an empty string. A
# real model can think for thousands of tokens, so a small limit that suited a one-word answer on an
# older model can give you nothing on this one.
#
# The second is worse, because nothing looks wrong.

# %%
needed = order_at(1000, thinking=True).usage.output_tokens
for reply in (order_at(needed, thinking=True), order_at(needed - 5, thinking=True)):
    print(f"{reply.stop_reason:11}", reply.content[-1].input)

assert reply.content[-1].type == "tool_use" and reply.stop_reason == "max_tokens"

# %% [markdown]
# The cut call is a good dict, and it has every required key. Code that runs any `tool_use` block it
# finds will order the rope, without the condition. Only `stop_reason` knows. **Never run a call
# from a reply that was cut off.**
#
# ## More room
#
# An old remedy was to send the cut reply back as the last message, for the model to carry on.

# %%
request = request_for(KNOTS, 2000)
request["messages"].append({"role": "assistant", "content": text_of(cut).rstrip()})
try:
    client.messages.create(**request)
except anthropic.BadRequestError as error:
    print(error.status_code, error.api_message)

# %% [markdown]
# Current models refuse that. For prose, you can add a `user` message that asks for the rest, and
# put up with a seam. For JSON or a call, throw the reply away and send the same request with a
# higher limit. You pay for every attempt, so raise it in big steps, and set a ceiling.
#
# The SDK has a ceiling of its own. Above 21,333 tokens a reply might take more than ten minutes, and
# `create` raises `ValueError` unless you stream, as in [lesson 04](04_streaming.ipynb), or set a
# timeout of your own.
#
# ### Exercise 1: retry with more room
#
# Write `with_more_room(client, request, ceiling)`, where `request` is a dict of arguments for
# `create`. Send it, and return the first reply that `max_tokens` did not cut. After each cut,
# double the limit, but never ask for more than `ceiling`. If the reply is cut at the ceiling too,
# raise `RuntimeError`. Leave the caller's dict as it was. *About 8 lines.*


# %% tags=["exercise"]
def with_more_room(client, request, ceiling):
    ### BEGIN SOLUTION
    limit = min(request["max_tokens"], ceiling)
    while True:
        reply = client.messages.create(**{**request, "max_tokens": limit})
        if reply.stop_reason != "max_tokens":
            return reply
        if limit >= ceiling:
            raise RuntimeError(f"The reply is cut even at {ceiling} tokens.")
        limit = min(2 * limit, ceiling)
    ### END SOLUTION


# %% [markdown]
# ## The four that you cannot order
#
# The other reasons depend on things that a lesson cannot arrange cheaply, or at all. You will meet
# them first in production, unless you meet them here, so we dictate one of each to a simulator.
#
# > **Predict.** A refusal, a full context window, a broken schema, a pause. Which of them make the
# > SDK raise an exception?

# %%
search = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
sim = msglab.Simulator(realtime=False)
sim.queue(
    {"stop_reason": "refusal", "content": "To begin,", "stop_details": {"category": "cyber"}},
    {"stop_reason": "model_context_window_exceeded", "content": "The last log entry says"},
    {"stop_reason": "schema_enforcement_failed", "content": []},
    {"stop_reason": "pause_turn", "content": [{"type": "text", "text": "Searching."}, search]},
)
rare = [sim.client().messages.create(**request_for("Go on.", 500)) for _ in range(4)]

rows = [(r.stop_reason, [block.type for block in r.content], text_of(r)) for r in rare]
pd.DataFrame(rows, columns=["stop_reason", "blocks", "text"])

# %% [markdown]
# None of them. All eight reasons come with HTTP status 200, and `try` will catch no part of this.
#
# - **`refusal`**: a safety check stopped the reply, perhaps part of the way through. Drop what was
#   written, and do not retry in a loop. `stop_details` may give a category and an explanation, and
#   either may be `None`.
# - **`model_context_window_exceeded`**: the input and the reply together filled all that the model
#   can hold. It looks like `max_tokens`, but a higher limit will not help. Shorten the input.
# - **`schema_enforcement_failed`**: you asked the API to guarantee a schema, and the output did not
#   match it. Only models later than 5.5 give this. Run nothing, store nothing, and send the same
#   request again.
# - **`pause_turn`**: some tools, such as web search, run on Anthropic's servers, and a long run of
#   them has been paused. Append the reply as it is and send the history back, with no new `user`
#   message. On current models, no other request may end with the assistant.
#
# Put a limit on the last two, as on any retry. Is that all of them? The SDK has the list.

# %%
met = {reply.stop_reason for reply in (cut, whole, riddle, asking, *rare)}
print(len(met), "met; not met:", set(get_args(anthropic.types.StopReason)) - met or "none")
print("The refusal's category:", rare[0].stop_details.category)

assert len(met) == 8

# %% [markdown]
# ## And a ninth
#
# That is all of them today. The list has grown before, and the beta API already has two more. Here
# is a handler that knows each kind of trouble that we have seen, and takes the rest for success.
#
# > **Predict.** A simulator sends a reason that this SDK has never heard of. Does the SDK object?

# %%
TROUBLE = met - {"end_turn", "stop_sequence"}
sim = msglab.Simulator(realtime=False)
sim.queue({"stop_reason": "invented_next_year", "content": "It is safe to cut the"})

reply = sim.client().messages.create(**request_for("Which rope can I cut?", 500))
if reply.stop_reason not in TROUBLE:
    print("Finished:", text_of(reply))


# %% [markdown]
# The SDK passes it on, and our handler calls half a sentence finished. Turn the test round. List
# the reasons that you know how to handle, and let the **default branch** stop.
#
# | `stop_reason` | What you have | What to do | Action |
# |---|---|---|---|
# | `end_turn` | A finished reply, which may be empty | Use its text | `"use"` |
# | `stop_sequence` | A reply up to your marker | Use its text | `"use"` |
# | `tool_use` | A request to you | Run the calls, and answer | `"run_tools"` |
# | `max_tokens` | A part | Retry with a higher limit | `"more_room"` |
# | `model_context_window_exceeded` | A part | Shorten the input | `"shorten"` |
# | `pause_turn` | A turn that is not over | Send it back | `"resume"` |
# | `schema_enforcement_failed` | Nothing to trust | Send the request again | `"resend"` |
# | `refusal` | Nothing to use | Stop, and say why | `"stop"` |
# | Anything else | You do not know | Stop, and say why | `"stop"` |
#
# ### Exercise 2: a dispatcher
#
# Write `next_action(reply)`, which returns the action from the table's last column. There is one
# catch, which people have met in the field: a reply can say `tool_use` and hold no `tool_use`
# block. With nothing to run and nothing to answer, the action is `"stop"`. *About 12 lines.*


# %% tags=["exercise"]
def next_action(reply):
    ### BEGIN SOLUTION
    has_call = any(block.type == "tool_use" for block in reply.content)
    actions = {
        "end_turn": "use",
        "stop_sequence": "use",
        "tool_use": "run_tools" if has_call else "stop",
        "max_tokens": "more_room",
        "model_context_window_exceeded": "shorten",
        "pause_turn": "resume",
        "schema_enforcement_failed": "resend",
    }
    return actions.get(reply.stop_reason, "stop")
    ### END SOLUTION


# %% [markdown]
# ## Recap
#
# - A request that succeeds can bring a reply that is not finished. Read `stop_reason` first.
# - `max_tokens` cuts anywhere: in JSON, in a call, or in the thinking, before any text. Be generous
#   with it, and retry with more room, up to a ceiling.
# - Only `end_turn` and `stop_sequence` give you an answer, and only `tool_use` a call to run.
# - There are eight reasons today. Keep a default branch, and make it stop.
