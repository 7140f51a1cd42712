# /// lesson
# title = "When things fail"
# question = "What should I retry, and what went wrong in my own traffic?"
# minutes = 45
# marks = "Broken streams 15, booked twice 29, interrupt 38"
# mistakes = "Going by status and not `error.type`; running a tool when its block closes"
# ///

# %% [markdown]
# Your assistant books ferry seats. One busy evening a reply breaks off half way, your code tries
# again, and the customer is booked twice. The log shows two requests, and both say `200 OK`. **What
# failed, who should have retried, and what was safe to do again?**
#
# By the end you will be able to:
#
# - say which failures the SDK retries for you, and which it leaves to you;
# - recognise the ways in which a stream can break, one of which raises nothing;
# - survive a retry or an interrupt without running a tool twice or spoiling the history;
# - find the fault in a capture or a request of your own.
#
# *About 45 minutes. It uses the tool calls of [lesson 03](03_tool_round_trips.ipynb), the streams of
# lessons [04](04_streaming.ipynb) to [06](06_invalid_json.ipynb), and a little of
# [07](07_prompt_caching.ipynb).*

# %%
import json
import tempfile
from pathlib import Path

import anthropic
import pandas as pd

import msglab
from msglab import MODEL, views

client = msglab.connect()
print(msglab.describe(client))

# %% [markdown]
# ## Refused at the door
#
# Nobody can order an outage from the real API. So whichever back end you are on, each experiment
# makes a simulator of its own with `staged`, and queues a **fault** where it would queue a reply.
# What the SDK does about the fault is real. The clock is virtual, so long waits cost you nothing.


# %%
def staged(*replies, **options):
    sim = msglab.Simulator(realtime=False, **options)
    sim.queue(*replies)
    return sim


QUESTION = {
    "model": MODEL,
    "max_tokens": 1000,
    "thinking": {"type": "disabled"},
    "messages": [{"role": "user", "content": "When is the last ferry home?"}],
}
ANSWER = {
    "content": "The last ferry leaves at ten past nine from the north pier. In winter it goes an "
    "hour sooner, and in fog it does not go at all, so ask at the ticket office before you dine."
}

# %% [markdown]
# Three statuses make up most of what you will see. **400** says that your request is wrong. **429**
# says that you are sending too much, too fast. **529** says that the API is overloaded, for everyone.
#
# > **Predict.** We call `create` once for each row below, with no retry code of our own. Which calls
# > raise? How many requests does the server see?

# %%
busy = {"fault": "overloaded"}
trials = {
    "bad request": (staged(), {**QUESTION, "messages": []}),
    "rate limit": (staged({"fault": "rate_limit", "seconds": 2}, ANSWER), QUESTION),
    "short overload": (staged(busy, busy, ANSWER), QUESTION),
    "long overload": (staged(busy, busy, busy, ANSWER), QUESTION),
}
for name, (sim, request) in trials.items():
    try:
        print(f"{name:16}returned, {sim.client().messages.create(**request).stop_reason}")
    except anthropic.APIStatusError as error:
        print(f"{name:16}raised {type(error).__name__}, {error.status_code}, {error.type}")

# %% [markdown]
# Two of the calls returned as if nothing had happened. The simulator keeps the server's side of the
# story in `sim.attempts`.

# %%
attempts = {name: sim.attempts for name, (sim, _) in trials.items()}
assert [len(made) for made in attempts.values()] == [1, 2, 3, 3]

views.attempts_chart(attempts)

# %% [markdown]
# Four calls made nine requests. The SDK **retries twice**, without a word, after a 408, 409, 429 or
# 5xx, or when it cannot connect. It waits as long as the `retry-after` header says, which was 2
# seconds for our 429. With no header it waits half a second, and then twice as long each time (less a
# random part, which the simulator leaves out). It does not retry the 400: the answer would be the same.
#
# So a `RateLimitError` or an `OverloadedError` in your code means that three attempts have failed
# already. If you want more, raise `max_retries` on the client. A loop of your own around the call
# would multiply the SDK's attempts, just when the server is asking for fewer.

# %%
sim = staged(busy, busy, busy, ANSWER)
reply = sim.client().with_options(max_retries=5).messages.create(**QUESTION)

assert [attempt.status for attempt in sim.attempts] == [529, 529, 529, 200]

# %% [markdown]
# ## An error after 200
#
# A stream sends its status first, before the model has written a word. If the overload strikes after
# that, it is too late for a 529, and the bad news comes as an `error` event inside the stream.
#
# > **Predict.** It is the same overload, and a good reply is next in the queue. Does the SDK retry?
# > If not, which `except` clause runs?

# %%
sim = staged({**ANSWER, "fault": "error_event"}, ANSWER)
try:
    with sim.client().messages.stream(**QUESTION) as stream:
        for text in stream.text_stream:
            print(text, end="")
except anthropic.OverloadedError:
    print("\nOverloadedError")
except anthropic.APIStatusError as error:
    print(f"\n{type(error).__name__}: status {error.status_code}, type {error.type}")

assert len(sim.attempts) == 1, "the SDK did not retry"

# %% [markdown]
# An error with **status 200**. The SDK picks the exception's class from the status, so
# `except OverloadedError` misses it, and so does any test like `status_code >= 500`. Only `error.type`
# says what happened. Nor does the SDK retry, and it is right not to: you have already printed part of
# the reply, and only you can take it back.
#
# ## A stream that just ends
#
# There are other ways to lose the second half of a reply. The connection can be reset. It can go
# silent. You can interrupt the kernel. Or a proxy along the way can lose patience, and close it politely.
#
# > **Predict.** One of these five raises nothing at all. Which one, and how could you tell?


# %%
def what_happens(fault):
    sim = staged({**ANSWER, "fault": fault}, ANSWER)
    try:
        with sim.client().messages.stream(**QUESTION) as stream:
            result = f"returns, stop_reason={stream.get_final_message().stop_reason}"
    except (anthropic.APIError, KeyboardInterrupt) as error:
        result = f"raises {type(error).__name__}"
    return fault, result, len(sim.attempts), round(sim.clock.now())


faults = ["error_event", "reset", "silence", "interrupt", "early_end"]
table = pd.DataFrame(map(what_happens, faults), columns=["fault", "the SDK", "requests", "seconds"])
assert set(table["requests"]) == {1}, "once a stream has begun, nothing is retried"
table

# %% [markdown]
# The polite one. `get_final_message()` hands you half a reply that looks like any other, and the only
# sign is that **`stop_reason` is `None`**. A reply is finished when its stop reason has come, and not
# when the loop ends. Its `usage` is no better: the final count never came either.
#
# Look at the silence too. By default the SDK sits through 300 seconds of it before it gives up.
#
# `msglab.record` raises for none of the five. It keeps what arrived, and says in `trace.outcome` how
# the stream ended: `"error"` for the error event, `"interrupted"` for the interrupt, `"dropped"` for
# the other three, and `"finished"` when all went well. A request that is refused at the door still
# raises, since there is nothing to keep.
#
# ### Exercise 1: is it worth another try?
#
# Write `worth_retrying(error)`, for an exception that a request raised. Return `True` for a broken
# connection or a timeout (both are `anthropic.APIConnectionError`), and for an `error.type` of
# `rate_limit_error`, `overloaded_error`, `api_error` or `timeout_error`, whenever it comes. Return
# `False` for the rest.
#
# There is one catch. An account that has reached its spending limit also gets a 429, and no short
# wait will cure that. Its `error.error_code` is `"enforced_spend_limit_reached"`. *About 4 lines.*


# %% tags=["exercise"]
def worth_retrying(error):
    ### BEGIN SOLUTION
    if isinstance(error, anthropic.APIConnectionError):
        return True
    passing = ("rate_limit_error", "overloaded_error", "api_error", "timeout_error")
    return error.type in passing and error.error_code != "enforced_spend_limit_reached"
    ### END SOLUTION


# %% [markdown]
# ## A silence that is no failure
#
# Five minutes is a long time to watch a dead connection, so you set `timeout=20`. On a stream, that
# limits each silence, and not the whole reply. All goes well until someone asks for a long file.
#
# > **Predict.** No fault is queued here, and the model writes steadily for about a minute. Which of
# > the three requests finish?

# %%
log = "Wind light, sea calm, all passengers landed. " * 400
long_call = {"content": [{"type": "tool_use", "name": "save_log", "input": {"text": log}}]}
save_log = {"name": "save_log", "input_schema": {"type": "object"}}

attempts, traces = {}, {}
for eager, timeout in [(False, 20), (False, 300), (True, 20)]:
    name, sim = f"{'fine-grained' if eager else 'buffered'}, limit {timeout}", staged(long_call)
    tools = [{**save_log, "eager_input_streaming": eager}]
    request = {**QUESTION, "max_tokens": 16000, "tools": tools, "timeout": timeout}
    traces[name], attempts[name] = msglab.record(sim.client(), **request), sim.attempts

assert [trace.outcome for trace in traces.values()] == ["dropped", "finished", "finished"]
views.attempts_chart(attempts, "One long call, with limits of 20 and 300 seconds")

# %% [markdown]
# The first request timed out on a healthy connection. Its one long value was being **buffered**, as in
# lesson 05, and from outside that looks just like a dead line. A retry would fail at the same point,
# every time. Here is what the patient request heard while it waited.

# %%
views.event_timeline(traces["buffered, limit 300"], "A long value, buffered")

# %% [markdown]
# After the empty first fragment, a minute of nothing but pings, which the SDK hides from your loop.
# Any bytes restart the timeout, pings included, but these came too far apart for a limit of 20. The
# simulator sends one every 30 seconds, as one user has reported of the API. That is no promise:
# another, probably behind a gateway, heard none at all.
#
# If long calls die after a suspiciously round number of seconds, look for a timeout on the way. Then
# raise it, or set `eager_input_streaming` so that the line is never quiet.
#
# ## Booked twice
#
# Now for the evening that we began with. The model asks for two bookings. To save time, our code
# runs each call as soon as its block closes, and if the connection breaks, it tries again. `after`
# says how many frames get through before the fault.

# %%
book_seat = {
    "name": "book_seat",
    "input_schema": {"type": "object", "properties": {"trip": {"type": "string"}}},
}
BOOKING = {**QUESTION, "tools": [book_seat]}
BOOKING["messages"] = [{"role": "user", "content": "Book me a seat out, and one back."}]
TWO_CALLS = {
    "content": [
        {"type": "tool_use", "name": "book_seat", "input": {"trip": trip}}
        for trip in ("out", "back")
    ]
}
RESET = {**TWO_CALLS, "fault": "reset", "after": 10}

# %% [markdown]
# > **Predict.** The first attempt breaks during the second call, and the next attempt goes well.
# > What is booked?

# %%
sim, booked = staged(RESET, TWO_CALLS), []
for _ in range(3):
    try:
        with sim.client().messages.stream(**BOOKING) as stream:
            for event in stream:
                if event.type == "content_block_stop" and event.content_block.type == "tool_use":
                    booked.append(event.content_block.input["trip"])
                    print("booked", event.content_block.input, event.content_block.id)
        break
    except anthropic.APIConnectionError:
        print("The connection broke. Trying again.")

assert booked == ["out", "out", "back"]


# %% [markdown]
# A retry does not resume a reply. It asks for a **new** one, from the top, and the new calls have new
# ids, so remembering which ids you have run would not have saved you. The cure is to keep the two
# kinds of work apart. Asking is safe to repeat, at the price of its tokens. Acting is not. So **retry
# only the asking, and act only on a whole reply**.
#
# The same goes one level up. If the request that carries your results fails, send *that request*
# again. Do not start the conversation afresh.
#
# ### Exercise 2: retry, and run once
#
# Write `stream_then_run(client, request, functions)`. It streams the request, then runs each call as
# `functions[name](**input)`, and returns the list of what they returned.
#
# - After an overload inside the stream, a broken connection or an early end, try again.
# - Raise `RuntimeError` after three such attempts, or at once if a reply finishes with a stop reason
#   other than `tool_use`.
# - Let a 400 out as it is, with no retry. An interrupt must come out too, as a `KeyboardInterrupt`.
#
# The input is valid JSON here, so use the stream helper or `msglab.record`, as you like. (Each of
# `trace.tool_inputs` has a `name` and a `value`.) It is good manners to wait between attempts, with
# `msglab.clock(client).sleep(seconds)`. *About 16 lines.*


# %% tags=["exercise"]
def stream_then_run(client, request, functions):
    ### BEGIN SOLUTION
    for wait in (0, 0.5, 1):
        msglab.clock(client).sleep(wait)
        try:
            with client.messages.stream(**request) as stream:
                reply = stream.get_final_message()
        except anthropic.APIConnectionError:
            continue
        except anthropic.APIStatusError as error:
            if error.type != "overloaded_error":
                raise
            continue
        if reply.stop_reason == "tool_use":
            return [functions[b.name](**b.input) for b in reply.content if b.type == "tool_use"]
        if reply.stop_reason is not None:
            raise RuntimeError(f"The stop reason is {reply.stop_reason}.")
    raise RuntimeError("No whole reply in three attempts.")
    ### END SOLUTION


# %% [markdown]
# ## The interrupt
#
# An interrupt during the stream does no harm, since you have stored nothing and run nothing. The bad
# moment comes later, in a slow tool, when the reply is in the history and its results are not. This
# tool behaves as if you had pressed ■ during the second booking.
#
# > **Predict.** You interrupt, think better of it, and type a new message. What comes back?


# %%
def slow_booking(trip):
    if trip == "back":
        raise KeyboardInterrupt
    return f"Booked: {trip}."


sim, messages = staged(TWO_CALLS), list(BOOKING["messages"])
reply = sim.client().messages.create(**BOOKING)
try:
    messages.append(reply.to_param())
    results = [slow_booking(**call.input) for call in reply.content]
except KeyboardInterrupt:
    messages.append({"role": "user", "content": "Wait, make that tomorrow."})

try:
    sim.client().messages.create(**{**BOOKING, "messages": messages})
except anthropic.BadRequestError as error:
    print(error.status_code, error.api_message)

# %% [markdown]
# A 400, and every later message will get it too, because the hole stays in the history. You could drop
# the reply, but then the model would not know that one seat is booked. It is better to answer each
# call with the truth. For the one that was interrupted, the truth is that you do not know.

# %%
out, back = reply.content
unknown = "Interrupted. This booking may have been made: check before you repeat it."
results = [
    {"type": "tool_result", "tool_use_id": out.id, "content": "Booked: out."},
    {"type": "tool_result", "tool_use_id": back.id, "content": unknown, "is_error": True},
]
mended = [*messages[:2], {"role": "user", "content": results}, *messages[2:]]

assert sim.client().messages.create(**{**BOOKING, "messages": mended}).stop_reason, "accepted"


# %% [markdown]
# ### Exercise 3: leave no call unanswered
#
# Better still, never leave the hole. Write `run_interruptibly(messages, reply, functions)`. It appends
# the reply (an SDK message) to `messages`, runs its calls in order as `functions[name](**input)`, and
# appends one message of results. The functions return strings.
#
# If a `KeyboardInterrupt` comes, start no more calls, and let it out. Even then, `messages` must end
# with a result for every call: the real one for each that finished, and an `is_error` result that
# explains for each of the others. *About 12 lines.*


# %% tags=["exercise"]
def run_interruptibly(messages, reply, functions):
    ### BEGIN SOLUTION
    calls = [block for block in reply.content if block.type == "tool_use"]
    results = [
        {"type": "tool_result", "tool_use_id": call.id, "content": "Not run.", "is_error": True}
        for call in calls
    ]
    messages += [reply.to_param(), {"role": "user", "content": results}]
    for call, result in zip(calls, results, strict=True):
        result["content"] = "Interrupted: this may have run."
        result.update(content=functions[call.name](**call.input), is_error=False)
    ### END SOLUTION


# %% [markdown]
# ## A very bad evening
#
# `msglab.run_conversation`, from lesson 06, follows all of these rules. Here it meets a rate limit
# and a reset before the bookings, and an error event and an early end after them.
#
# > **Predict.** How many requests does it make, and how many seats does it book?

# %%
done = {"content": "You have one seat out and one seat back. Please be at the pier in good time."}
before = [{"fault": "rate_limit"}, RESET, TWO_CALLS]
after = [{**done, "fault": "error_event"}, {**done, "fault": "early_end"}, done]
sim, booked = staged(*before, *after), []

functions = {"book_seat": lambda trip: booked.append(trip) or "Booked."}
msglab.run_conversation(list(BOOKING["messages"]), [book_seat], functions, client=sim.client())

assert booked == ["out", "back"] and len(sim.attempts) == 6
views.attempts_chart(sim.attempts, "Six requests, two seats")

# %% [markdown]
# The SDK made the first retry, and the loop made the other three. The tools ran once, between the
# third request and the fourth. Had the faults gone on, the loop would have raised `msglab.GaveUp`,
# and left a history that you could send again later.
#
# ## Your own traffic
#
# One day the fault will be in your own program, perhaps in another language. The kit can read what that
# program sent and received, with no key and no network. We practise on sample files, made with the
# simulator. Put your own paths in their place.
#
# ### A saved stream
#
# Save the body of your request as `request.json`, with `"stream": true` in it. This command sends it
# to the real API, at the usual price, and keeps the response. `-N` stops curl from buffering it.
#
# ```sh
# curl -sN https://api.anthropic.com/v1/messages \
#   -H "authorization: Bearer $ANTHROPIC_API_KEY" \
#   -H "anthropic-version: 2026-10-21" \
#   -H "content-type: application/json" \
#   -d @request.json -o capture.sse
# ```
#
# The complaint about our sample is that a notice was never posted. Leave out `source` for a capture of
# your own, and it is marked as recorded.

# %%
SAMPLES = msglab.DATA / "samples"
text = (SAMPLES / "capture.sse").read_text(encoding="utf-8")

capture = msglab.Trace.from_sse(text, source="simulated")
print(capture)
views.fault_gallery({"capture.sse": capture})

# %% [markdown]
# Read it in the order of this lesson. Did the stream finish? It did, and with `tool_use`, so the network
# and `max_tokens` are cleared. Is the input whole JSON? No: there is a raw new line in a string, and
# lesson 06 has the cure. A capture holds neither times nor the request, so it cannot show a stall or a
# wrong shape.
#
# ### A rejected request
#
# When the SDK raises a 400, the body that it sent is in `error.request.content`. Write that to a file,
# and `msglab.check_request` will go through it. It takes a dict too, and sends nothing.
#
# > **Predict.** The API says of this request that two calls have no results. Both results are there.
# > What else could be wrong?

# %%
problems = msglab.check_request(SAMPLES / "rejected.json")
assert [problem.severity for problem in problems] == ["error"]
problems

# %% [markdown]
# The API's message names the rule, and the fix names the cause, which is not always the same thing. The
# checker knows only the rules that we know, so if it finds nothing, believe the API, and keep
# `error.request_id` to quote to Anthropic's support.
#
# ### Two requests that miss the cache
#
# This failure has no error at all, only a bill. Save two requests in a row that should share a prefix.
#
# > **Predict.** In this pair, Python says that the tools are equal, and so are the system prompts. Can
# > the second request still miss?

# %%
first, second = (
    json.loads((SAMPLES / name).read_text(encoding="utf-8"))
    for name in ("cache-first.json", "cache-second.json")
)
assert first["tools"] == second["tools"] and first["system"] == second["system"]

msglab.explain_cache(first, second, elapsed=30)

# %% [markdown]
# It can. `==` ignores the order of a dict's keys, and the cache does not. So save bodies exactly as they
# were sent: a logger that sorts the keys would have hidden this.
#
# ### Keep the evidence
#
# A fault that comes once a week is worth keeping. A trace from `msglab.record` has the request, every
# event and its time, even when the stream broke. Save it, and you or a colleague can draw it later.
# This cell uses the lesson's own `client`, and a temporary folder so as to leave nothing behind.

# %%
trace = msglab.record(client, **QUESTION)
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "last-ferry.jsonl"
    trace.save(path)
    loaded = msglab.Trace.load(path)

print(loaded)
assert loaded.events == trace.events and loaded.request["messages"] == QUESTION["messages"]

# %% [markdown]
# The file holds no headers, and so no key. It does hold your prompts and the model's words, so read it
# before you share it.
#
# ## Recap
#
# | What you see | What it is | What to do |
# |---|---|---|
# | 400 | Your request is wrong. | Mend it. Do not retry. |
# | 429, 5xx | Three attempts have failed already. | Wait, or raise `max_retries`. |
# | `APIStatusError` with status 200 | An error inside the stream. | Go by `error.type`, and retry it yourself. |
# | `APIConnectionError` in a stream | A reset, or a timeout. | Drop the partial reply, and retry. |
# | No error, and `stop_reason` is `None` | The stream ended early. | The same. |
# | A timeout on every long call | Buffering. | Allow longer, or go fine-grained. |
# | A 400 after an interrupt | A call has no result. | Answer it, and say that it may have run. |
#
# Retry the asking, a bounded number of times. Act once, and only on a whole reply.
