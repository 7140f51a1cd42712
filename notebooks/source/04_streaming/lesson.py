# /// lesson
# title = "Streaming"
# question = "How do I show a reply as it is written?"
# minutes = 30
# marks = "The wait 5, the wire 11, what is final 16, exercises 26"
# mistakes = "Adding up usage; timing the first event and not the first text"
# ///

# %% [markdown]
# A model writes a little at a time, but `create()` hands you nothing until it has written the last
# word. For a long answer, your user spends that time wondering whether your program has crashed.
# **Streaming** sends each piece as it is written. It also changes what "a reply" is: no longer one
# object that came or did not, but a series of events that can stop anywhere.
#
# By the end you will be able to:
#
# - show a reply as it is written, and still get the whole message;
# - read the events on the wire, and say which facts are final when;
# - run streams side by side, and tell when streaming is not worth it.
#
# *About 30 minutes. It builds on [lesson 02](02_stop_reason.ipynb).*

# %%
import asyncio

import msglab
from msglab import MODEL, views

client = msglab.connect()
print(msglab.describe(client))


# %% [markdown]
# ## The wait
#
# We will send several requests of one form, with thinking off so that the text is all there is to
# wait for. To time them we use `msglab.clock(client)`, which tells the time in seconds. It is an
# ordinary clock, except that it also works with a simulator that skips its waits. In your own
# programs, `time.perf_counter()` does the job.


# %%
def request_for(prompt):
    return {
        "model": MODEL,
        "max_tokens": 1000,
        "thinking": {"type": "disabled"},
        "messages": [{"role": "user", "content": prompt}],
    }


tides = request_for("Explain in about 140 words why there are two tides a day.")
clock = msglab.clock(client)

# %%
start = clock.now()
reply = client.messages.create(**tides)
print(f"{clock.now() - start:.1f} s of silence, then {reply.usage.output_tokens} tokens at once")

# %% [markdown]
# Now the same request through `messages.stream()`. Its `text_stream` yields each new piece of text.
# The `with` block closes the connection, even if you leave the loop early.
#
# > **Predict.** Will the first word come sooner? Will the last?

# %%
start, times = clock.now(), []
with client.messages.stream(**tides) as stream:
    for text in stream.text_stream:
        times.append(clock.now() - start)
        print(text, end="", flush=True)
    message = stream.get_final_message()

print(f"\n\nfirst text after {times[0]:.1f} s, last after {times[-1]:.1f} s")

# %% [markdown]
# The first comes much sooner. The last does not: the model writes no faster for being watched. And
# you give nothing up, because `get_final_message()` returns the same kind of message as `create()`
# does, with its `stop_reason` and `usage`.

# %%
print(message.stop_reason, message.usage.output_tokens)

assert isinstance(message, type(reply))

# %% [markdown]
# To draw this we need the time of every piece. `msglab.record` takes the arguments of `create()`,
# streams the request, and returns a **trace**: everything that arrived, and when. Without
# streaming, all of those characters would have landed with the last one.

# %%
trace = msglab.record(client, **tides)
views.waiting_chart(trace)

# %% [markdown]
# ## On the wire
#
# The helper hides the events, and you will need them: for tool input in the next lesson, and
# whenever something breaks. A stream is one long HTTP response in a plain format called
# **server-sent events** (SSE). Each frame is an `event:` line, a `data:` line of JSON, and a blank
# line. `with_streaming_response` lets us read those lines just as they come.

# %%
neap = request_for("In one sentence: what is a neap tide?")
with client.messages.with_streaming_response.create(**neap, stream=True) as response:
    for line in response.iter_lines():
        print(line if len(line) < 110 else line[:109] + "…")

# %% [markdown]
# Read it as a message being assembled.
#
# | Event | What it tells you |
# |---|---|
# | `message_start` | The envelope: id, model and input tokens, with no content yet. |
# | `content_block_start` | A block opens, empty, at some `index`. |
# | `content_block_delta` | More of the block at that `index`. Here each is a `text_delta`. |
# | `content_block_stop` | That block is done. Another may follow. |
# | `message_delta` | The stop reason, and the final usage. |
# | `message_stop` | The end. |
# | `ping` | Nothing, except that the line is alive. It can come anywhere. |
#
# The stray spaces before some closing braces are padding, which the real API sends too. New types
# of event may be added, so skip any that you do not know.
#
# Here is our longer trace again, event by event.

# %%
views.event_timeline(trace)

# %% [markdown]
# Nothing comes while the model reads your prompt. Then the opening events come together, the deltas
# spread out, and the closing events come together. The same trace is also a table, with a row for
# each event:

# %%
frame = trace.to_frame()
order = [kind for kind in frame["type"] if kind != "ping"]
assert order[0] == "message_start" and order[-2:] == ["message_delta", "message_stop"]

frame.head(6).round(2)

# %% [markdown]
# ## What is final, and when
#
# `create(stream=True)` gives you these events as objects, less the pings. Both `message_start` and
# `message_delta` carry a `usage`, so it is tempting to add them up.
#
# > **Predict.** Does this count the input tokens correctly?

# %%
events = list(client.messages.create(**neap, stream=True))
first = next(event for event in events if event.type == "message_start")
last = next(event for event in reversed(events) if event.type == "message_delta")

print("added up:", first.message.usage.input_tokens + (last.usage.input_tokens or 0))
print("at the start:", first.message.usage.input_tokens, " at the end:", last.usage.input_tokens)

# %% [markdown]
# It counts them twice. Usage in a stream is **cumulative**: each report is the total so far, and
# replaces the one before. Overwrite within a reply, and add only across replies. Nor can you stop
# at the first report, since the output and the stop reason are not known until the end.

# %%
print("at the start:", first.message.stop_reason, first.message.usage.output_tokens)
print("at the end:  ", last.delta.stop_reason, last.usage.output_tokens)

assert first.message.stop_reason is None and last.delta.stop_reason is not None

# %% [markdown]
# That `None` matters. A proxy or a bad connection can end a stream early, and cleanly. We ask a
# simulator of our own to do so, halfway through.
#
# > **Predict.** Which exception does the SDK raise?

# %%
sim = msglab.Simulator(realtime=False)
sim.queue({"fault": "early_end"})

with sim.client().messages.stream(**tides) as stream:
    cut = stream.get_final_message()

print(f"…{cut.content[0].text[-50:]!r}", "stop_reason:", cut.stop_reason)
assert cut.stop_reason is None

# %% [markdown]
# None at all. You get a "final" message with half an answer in it, and the only sign is a
# `stop_reason` that is still `None`. So the rule of lesson 02 holds twice over for streams: **look
# at the stop reason first**. A trace does that for you: its `outcome` is `"finished"` only if one
# came, and would be `"dropped"` here.
#
# ### Exercise 1: rebuild the reply
#
# Write `rebuild(events)`. It takes a list like `events` above, and returns a dict with three keys:
# `text` (all of the text, joined), `stop_reason` and `output_tokens`. The reply may begin with a
# thinking block, whose deltas are of other types. If the stream was cut, report what it had said by
# then, which includes the count in `message_start`. In a `content_block_delta` event, `event.delta`
# has a `type`, and a `text` if that type is `text_delta`. *About 10 lines.*


# %% tags=["exercise"]
def rebuild(events):
    ### BEGIN SOLUTION
    text, stop_reason, tokens = "", None, 0
    for event in events:
        if event.type == "message_start":
            tokens = event.message.usage.output_tokens
        elif event.type == "content_block_delta" and event.delta.type == "text_delta":
            text += event.delta.text
        elif event.type == "message_delta":
            stop_reason = event.delta.stop_reason
            tokens = event.usage.output_tokens
    return {"text": text, "stop_reason": stop_reason, "output_tokens": tokens}
    ### END SOLUTION


# %% [markdown]
# ### Exercise 2: time to first text
#
# What a user feels is the time until the first text shows. With thinking on, that can be long after
# the first event. Write `time_to_first_text(client, request)`. It sends the request, a dict like
# `tides`, and returns the seconds until the first text arrives, or `None` if the reply has no text.
# Take your times from `msglab.clock(client)`, for the client that you are given. *About 6 lines.*


# %% tags=["exercise"]
def time_to_first_text(client, request):
    ### BEGIN SOLUTION
    clock = msglab.clock(client)
    start = clock.now()
    with client.messages.stream(**request) as stream:
        for _ in stream.text_stream:
            return clock.now() - start
    return None
    ### END SOLUTION


# %% [markdown]
# ## Several at once
#
# A stream is mostly waiting, and a server with many users cannot wait for each in turn. The SDK's
# `AsyncAnthropic` client has the same methods, with `async` and `await` added. A notebook already
# runs an event loop, so write `await` at the top level of a cell: `asyncio.run()` fails here.

# %%
async_client = msglab.connect_async()


async def define(term):
    start, request = clock.now(), request_for(f"In one sentence: what is a {term}?")
    async with async_client.messages.stream(**request) as stream:
        pieces = [text async for text in stream.text_stream]
    return f"{clock.now() - start:.1f} s  {''.join(pieces)}"


print(await define("neap tide"))

# %% [markdown]
# > **Predict.** How long will three of those take, if they start together?

# %%
start = clock.now()
answers = await asyncio.gather(define("neap tide"), define("spring tide"), define("tidal bore"))
print(*answers, f"{clock.now() - start:.1f} s  for all three", sep="\n")

# %% [markdown]
# As long as the slowest one, since their waits overlap.
#
# ## When not to stream
#
# Streaming shows the writing, so it can only help when there is writing to show.

# %%
short = msglab.record(client, **request_for("Is the moon bigger than the Earth? One word."))
views.waiting_chart(short)

# %% [markdown]
# All of this wait came before the first token, and streaming cannot touch that. Use plain
# `create()` when the reply is short, or when a program needs all of it before it can act. It is
# simpler, and it either returns a message or raises.
#
# One case goes the other way, even when nobody is watching. A very long reply keeps a connection
# silent for so long that it may be cut. The SDK refuses such a request before it sends anything:

# %%
try:
    sim.client().messages.create(**{**tides, "max_tokens": 30_000})
except ValueError as error:
    print(str(error).partition(". ")[0])

# %% [markdown]
# That happens above 21,333 tokens, unless you set a timeout of your own. Use `messages.stream()`,
# and call `get_final_message()` with no loop at all.
#
# ## Recap
#
# - `messages.stream()` gives `text_stream` for the screen and `get_final_message()` for the rest.
# - The first text comes sooner. The end does not.
# - A stream is `message_start`; a start, deltas and a stop for each block; `message_delta`;
#   `message_stop`. Pings come anywhere.
# - `stop_reason` and `usage` are final only at the end, and usage is cumulative. A stop reason
#   that is still `None` means that the stream was cut.
