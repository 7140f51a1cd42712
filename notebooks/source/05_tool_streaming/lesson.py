# /// lesson
# title = "Buffered and fine-grained tool input"
# question = "Streaming is on, so why is the screen still?"
# minutes = 40
# marks = "Fragments 12, both modes 20, fields 27, playground 34"
# mistakes = "Parsing each fragment; one buffer for all calls; reordering `required` and not `properties`"
# ///

# %% [markdown]
# You ask Claude to write an article and save it with a tool. You turn streaming on, so that your
# user can watch it being written. The screen stays blank. Then a paragraph lands all at once, and
# the screen freezes again. The network is fine, and so is your code. **Streaming is on, so why is
# the screen still?**
#
# By the end you will be able to:
#
# - put a tool call's input together from its fragments;
# - say, from a schema alone, when each field will arrive;
# - turn on fine-grained streaming, and tell when it is worth its price.
#
# *About 40 minutes. It uses the tool calls of [lesson 03](03_tool_round_trips.ipynb) and the
# events of [lesson 04](04_streaming.ipynb).*

# %%
import copy
import json

import anthropic
import pandas as pd

import msglab
from msglab import MODEL, views

client = msglab.connect()
print(msglab.describe(client))

# %% [markdown]
# ## The still screen
#
# Here is the tool. Its input has two keys at the top level: `abstract`, a string, and `meta`, an
# object that holds a short number and a long string. Keep that shape in mind.

# %%
save_article = {
    "name": "save_article",
    "description": "Save a scholarly article's abstract, with its length and a peer review.",
    "input_schema": {
        "type": "object",
        "properties": {
            "abstract": {"type": "string"},
            "meta": {
                "type": "object",
                "properties": {"word_count": {"type": "integer"}, "review": {"type": "string"}},
                "required": ["word_count", "review"],
            },
        },
        "required": ["abstract", "meta"],
    },
}


# %% [markdown]
# We will make many requests that differ only in the tool and the prompt, so a small function
# builds their arguments. It forces the call and turns thinking off, which leaves the tool's input
# as the only thing in the stream.


# %%
def request_for(tool, prompt):
    return {
        "model": MODEL,
        "max_tokens": 2000,
        "thinking": {"type": "disabled"},
        "tools": [tool],
        "tool_choice": {"type": "tool", "name": tool["name"]},
        "messages": [{"role": "user", "content": prompt}],
    }


ARTICLE = "Invent and save a study of why nobody enters an empty café. Review it in 130 words."

# %% [markdown]
# The stream helper gives you an `input_json` event for each fragment of input. The next cell
# prints the fragments the moment they come.
#
# > **Predict.** The model writes at a steady pace for a few seconds. Will the text appear at a
# > steady pace? Run the cell and watch it: a stored output cannot show you this.

# %%
events = []
with client.messages.stream(**request_for(save_article, ARTICLE)) as stream:
    for event in stream:
        if event.type == "input_json":
            events.append(event)
            print(event.partial_json, end="", flush=True)

# %% [markdown]
# Nothing, then the whole abstract. Nothing for longer, then all the rest. Before we ask why, look
# at what came.
#
# ## What a fragment is
#
# Each event has two views of the input. `partial_json` is the new piece of **text**. `snapshot`
# is everything so far, **already parsed** into a dict, as far as the SDK can make sense of it.

# %%
for event in events[:6]:
    print(f"{event.partial_json!r:18} snapshot: {event.snapshot}")

assert isinstance(events[-1].partial_json, str) and isinstance(events[-1].snapshot, dict)

# %% [markdown]
# The first fragment is empty, and the others are cut with no regard for words or for JSON. The
# snapshot stays empty all this while, because it leaves out a string until its closing quote has
# come. So neither one is the input. The input is **all the fragments, joined, and parsed once**.

# %%
article = json.loads("".join(event.partial_json for event in events))
print(article["meta"]["word_count"], "words:", article["abstract"][:60], "…")

assert article == stream.get_final_message().content[0].input

# %% [markdown]
# The helper makes those events out of the raw ones that you met in lesson 04. `msglab.record`
# keeps the raw events with their times, so we can study them at leisure. Here are the one that
# opens the call and the two deltas after it.

# %%
buffered = msglab.record(client, **request_for(save_article, ARTICLE))

opening, *deltas = [e.data for e in buffered.events if e.name.startswith("content_block")]
print(opening["content_block"], deltas[0], deltas[1], sep="\n")

assert opening["content_block"]["input"] == {}

# %% [markdown]
# The opening event has the call's `id` and `name`, and an `input` of `{}`. That is a
# **placeholder**: code that reads it there sees a call with no arguments. The deltas do not repeat
# the `id`. They carry the block's `index`, and when a reply holds several calls, that is how you
# know whose fragment is whose.
#
# ### Exercise 1: collect the inputs
#
# Write `collect_inputs(events)`. It takes the raw events of a finished reply, as
# `create(stream=True)` yields them, and returns a dict from each call's `id` to its parsed input.
# The reply may hold text, several calls, or a call with no arguments, whose only fragment is `""`.
#
# The events are objects, with the fields that you see above: `event.type`, `event.index`,
# `event.content_block.id`, `event.delta.partial_json`. *About 8 lines.*


# %% tags=["exercise"]
def collect_inputs(events):
    ### BEGIN SOLUTION
    ids, texts = {}, {}
    for event in events:
        if event.type == "content_block_start" and event.content_block.type == "tool_use":
            ids[event.index], texts[event.index] = event.content_block.id, ""
        elif event.type == "content_block_delta" and event.delta.type == "input_json_delta":
            texts[event.index] += event.delta.partial_json
    return {ids[index]: json.loads(text or "{}") for index, text in texts.items()}
    ### END SOLUTION


# %% [markdown]
# ## Where the time goes
#
# Now draw the recording. We always record first and draw afterwards: drawing inside the loop would
# hold up the fragments, and make stalls of our own.

# %%
views.arrival_chart({"buffered": buffered})

# %% [markdown]
# A staircase of two steps, and the input has two top-level keys. That is the whole secret. By
# default the API **buffers** tool input: it holds back each top-level key and its value until the
# model has finished that value, and then sends it in a burst of tiny fragments. While it holds
# back, you get nothing but the odd ping.
#
# The rule is short enough to write down. Given when the model *wrote* each character, this says
# when you *receive* it:
#
# ```python
# def buffer(pairs):                # each top-level pair: its text, and when its end was written
#     for text, finished_at in pairs:
#         for piece in tiny_pieces(text):
#             yield finished_at, piece
# ```
#
# The stall grows with the value. Ours lasts seconds. For a value of 4,000 tokens, one user has
# reported two minutes of silence.
#
# ## Ask for it as it is written
#
# One field on the tool turns buffering off: `eager_input_streaming`. The result is called
# **fine-grained** streaming. The events are of the same types, so your reading code stays as it is.
#
# > **Predict.** Will the fine-grained call *finish* sooner? Will it come in more fragments, or in
# > fewer?

# %%
eager_article = {**save_article, "eager_input_streaming": True}
fine = msglab.record(client, **request_for(eager_article, ARTICLE))

both = {"buffered": buffered, "fine-grained": fine}
views.arrival_chart(both)

# %% [markdown]
# The ramp is the model writing. The staircase is the same writing, held back. They meet at the end
# of each top-level value, and they finish together: fine-grained streaming makes nothing faster,
# it only stops the waiting. (Live, these are two different articles, so the lines match less well.)
#
# Now for the fragments. Most people expect "fine-grained" to mean smaller ones.

# %%
pieces = {name: trace.tool_inputs[0].fragments for name, trace in both.items()}
for name, fragments in pieces.items():
    mean, middle = len("".join(fragments)) / len(fragments), len(fragments) // 2
    print(f"{name}: {len(fragments)} fragments, of {mean:.0f} characters on average")
    print("  ", fragments[middle : middle + 3])

assert len(pieces["fine-grained"]) < len(pieces["buffered"])

# %% [markdown]
# They are **fewer and longer**, on average. The name is about timing, and small pieces are no sign
# of a smooth stream: the buffered ones came in two heaps.
#
# Here is what your user would see. Press ▶, or drag the slider.
#
# 1. Stop at 1.5 s. What could each program show by then?
# 2. Find the moment at which `word_count` appears on the right. How long until it does on the left?

# %%
views.replay(both)

# %% [markdown]
# ## When can I use a field?
#
# Characters please a reader, but a program wants whole values. Say that you need `word_count` to
# size a progress bar. The model writes it straight after the abstract, and it is only a few
# characters long.
#
# > **Predict.** With buffering, does `word_count` arrive with the abstract, or with the review?

# %%
views.field_chart(both)

# %% [markdown]
# With the review. Buffering knows only the **top level**, and `word_count` is inside `meta`, so it
# waits for all of `meta`. The two long strings gain nothing as *values*: a string is whole only
# when its last character is written, and the fine-grained fragment that holds it may even run on
# for a few words more.
#
# So you have a second lever, and it works with buffering on: **the shape of the schema**. Put a
# short field that you need early at the top level, and ahead of the long ones. Models tend to
# write keys in the order of `properties`. It is a habit and not a promise, so use it to show things
# sooner, and never to decide what a value means.
#
# ### Exercise 2: get a field early
#
# Write `field_first(tool, name)`. It returns a copy of the tool whose schema lists the top-level
# property `name` first, and leaves the original as it was. The check streams a buffered call to
# your tool and sees what arrives first. *About 4 lines.*


# %% tags=["exercise"]
def field_first(tool, name):
    ### BEGIN SOLUTION
    tool = copy.deepcopy(tool)
    schema = tool["input_schema"]
    schema["properties"] = {name: schema["properties"][name], **schema["properties"]}
    return tool
    ### END SOLUTION


# %% [markdown]
# ## The best case, and the worst
#
# Fine-grained streaming gains most when one value is nearly the whole input, as when a tool writes
# a file. This function records any tool both ways.


# %%
def record_both(client, tool, prompt):
    eager = {**tool, "eager_input_streaming": True}
    return {
        "buffered": msglab.record(client, **request_for(tool, prompt)),
        "fine-grained": msglab.record(client, **request_for(eager, prompt)),
    }


make_file = {
    "name": "make_file",
    "description": "Write lines of text to a file.",
    "input_schema": {
        "type": "object",
        "properties": {
            "filename": {"type": "string"},
            "lines_of_text": {"type": "array", "items": {"type": "string"}},
        },
        "required": ["filename", "lines_of_text"],
    },
}

# %% [markdown]
# > **Predict.** The lines are separate strings in a list. With buffering, do they arrive one by
# > one? (This cell takes about ten seconds.)

# %%
poem = record_both(client, make_file, "Save a poem of 32 lines about a night ferry as ferry.txt.")
views.field_chart(poem)

# %% [markdown]
# They do not. The list is one top-level value, so its first line, `lines_of_text[0]`, waits for its
# last. Fine-grained, you could show that line almost at once. Now the other extreme:

# %%
set_timer = {
    "name": "set_timer",
    "description": "Start a kitchen timer.",
    "input_schema": {
        "type": "object",
        "properties": {"minutes": {"type": "integer"}, "label": {"type": "string"}},
        "required": ["minutes", "label"],
    },
}
views.field_chart(record_both(client, set_timer, "Give me four minutes for the tea."))


# %% [markdown]
# Nothing that a person could notice: no value is long enough to be held back for long. Most tool
# calls are like this one.
#
# ## Your own input
#
# The playground streams any input both ways. It uses a simulator of its own, whichever back end you
# are on, because there we can dictate the reply: `sim.queue` sets what the model says next, and
# `realtime=False` works out the times without waiting for them.


# %%
def both_modes(tool_input, tokens_per_second):
    sim = msglab.Simulator(realtime=False, tokens_per_second=tokens_per_second)
    reply = {"content": [{"type": "tool_use", "name": "save", "input": tool_input}]}
    sim.queue(reply, reply)
    tool = {"name": "save", "input_schema": {"type": "object"}}
    return record_both(sim.client(), tool, "Save it.")


# %% [markdown]
# Edit the JSON and press **Stream it**. Predict each result first.
#
# 1. Choose `title` under **Write first**. How soon can each mode use it now?
# 2. Wrap everything in one key, as `{"post": {...}}`. What happens to the staircase?
# 3. Slow the model to 30 tokens a second. Does the shape change, or only the scale?

# %%
post = {
    "body": "Warm the pot. Use water that has only just boiled, and one spoon of leaves for each "
    "cup. Wait four minutes, and do not stir. Pour it all, since what stays behind turns bitter.",
    "tags": ["kitchen", "how-to", "patience"],
    "title": "A decent pot of tea",
}
views.playground(both_modes, post)

# %% [markdown]
# ## The older switch
#
# Before the field existed, a beta header turned fine-grained streaming on for all the tools of a
# request. You will meet it in older code, and it still works. With three states of the field and
# two of the header, there are six combinations. We try them all on a simulator, and tell the modes
# apart by their longest stall.

# %%
LEGACY = "fine-grained-tool-streaming-2025-05-14"
quick = msglab.Simulator(realtime=False).client()


def mode(field, betas):
    tool = save_article if field == "absent" else {**save_article, "eager_input_streaming": field}
    headers = {"anthropic-beta": ",".join(betas)} if betas else {}
    trace = msglab.record(quick, **request_for(tool, ARTICLE), extra_headers=headers)
    return "buffered" if trace.to_frame()["t"].diff().max() > 1 else "fine-grained"


rows = [(field, mode(field, []), mode(field, [LEGACY])) for field in ("absent", True, False)]
pd.DataFrame(rows, columns=["eager_input_streaming", "no header", "legacy header"])

# %% [markdown]
# The field always wins, and the header only fills in for tools that do not say. Prefer the field.
# It lets you choose tool by tool, and the header is refused outright in a request that also has
# Anthropic's computer or browser toolset. (The refusal is documented; its wording here is ours.)

# %%
request = request_for(save_article, ARTICLE)
request["tools"].append({"type": "computer_toolset_20260801"})
try:
    quick.messages.create(**request, extra_headers={"anthropic-beta": LEGACY})
except anthropic.BadRequestError as error:
    print(error.status_code, error.api_message)

# %% [markdown]
# ### Exercise 3: which mode?
#
# You are reviewing someone's code. Write `is_fine_grained(tool, betas)`, which says whether that
# tool's input will be fine-grained. `betas` is the list of names in the request's `anthropic-beta`
# header. *About 2 lines.*


# %% tags=["exercise"]
def is_fine_grained(tool, betas):
    ### BEGIN SOLUTION
    field = tool.get("eager_input_streaming")
    return LEGACY in betas if field is None else field
    ### END SOLUTION


# %% [markdown]
# ## How to choose
#
# Why is buffering the default, if it only makes you wait? Because the API uses the wait to check
# that each value is JSON. Turn it off, and you get what the model wrote, **whether or not it
# parses**. That is the price, and [lesson 06](06_invalid_json.ipynb) shows how to pay it. Do not
# expect too much of the check, though: buffered input can still miss your schema, or be cut short
# as in lesson 02.
#
# | Your tool's input | Choose |
# |---|---|
# | A few short values | Buffered. There is nothing to gain. |
# | A long value that nobody watches | Buffered, unless a timeout on the way cuts silent streams. |
# | A short value needed early, beside a long one | Buffered, with the short one first and at the top level. |
# | A long value that someone watches | Fine-grained, with a reader that expects broken JSON. |
#
# ## Recap
#
# - Tool input arrives as fragments of text. Join them by block `index`, and parse at the end.
#   `input: {}` is a placeholder, and `snapshot` is already a dict.
# - By default the API releases one **top-level** key at a time. A nested field waits for its parent.
# - `"eager_input_streaming": True` on a tool sends its input as it is written, in fewer and longer
#   fragments. It starts sooner, ends no sooner, and is not checked.
# - The tool's field overrides the legacy header.
