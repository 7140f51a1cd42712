# /// lesson
# title = "Prompt caching"
# question = "Why do I pay again for the same prompt?"
# minutes = 40
# marks = "First hit 7, five misses 22, conversations 32"
# mistakes = "A timestamp ahead of the marker; the marker on the question; markers piling up past four"
# ///

# %% [markdown]
# A small press runs a help desk for its authors. Every request carries the same long style handbook
# and one short question, so nearly the whole bill is for reading the handbook again. You turn
# caching on. The answers are as good as ever, there is no error and no warning, and the bill goes
# **up** by a quarter. **How do you know whether the cache is working, and why it is not?**
#
# By the end you will be able to:
#
# - cache the stable part of a request, and prove from `usage` that it was read;
# - recognise the common ways to miss, and find the character that did it;
# - cache a growing conversation, and work out when caching pays.
#
# *About 40 minutes. It uses `usage` from [lesson 01](01_messages.ipynb), the tools of
# [lesson 03](03_tool_round_trips.ipynb) and `record` from [lesson 04](04_streaming.ipynb).*

# %%
import copy
import secrets

import anthropic

import msglab
from msglab import MODEL, views

client = msglab.connect()
print(msglab.describe(client))

# %% [markdown]
# ## Paying for the same pages again
#
# Here is the handbook, and four things that an author might ask. `request_for` builds the arguments
# of a request, with thinking off to keep the replies quick.

# %%
HANDBOOK = (msglab.DATA / "documents" / "handbook.md").read_text(encoding="utf-8")
DATES = "How does the house write a date? Be brief."
MARKS = "Does the house allow exclamation marks? Be brief."
BLURB = "How long may a back-cover blurb be? Be brief."
ITALICS = "What does the house set in italics? Be brief."


def request_for(system, question, **options):
    request = {"model": MODEL, "max_tokens": 200, "thinking": {"type": "disabled"}}
    messages = [{"role": "user", "content": question}]
    return {**request, "system": system, "messages": messages, **options}


# %%
reply = client.messages.create(**request_for(HANDBOOK, DATES))
print("".join(part.text for part in reply.content if part.type == "text"))
print(f"{reply.usage.input_tokens:,} tokens in, {reply.usage.output_tokens} out")

assert reply.usage.input_tokens > 5 * reply.usage.output_tokens


# %% [markdown]
# Thousands of tokens in, for one line out. The API keeps no conversation for you, so the next
# question pays for them all again. What it *can* keep, for a few minutes, is the work of having read
# them. That is the **prompt cache**.
#
# ## Mark what to keep
#
# The API reads a request in a fixed order, however you arrange the arguments: **`tools`, then
# `system`, then `messages`**. Put `cache_control` on a block, and it stores everything from the very
# start to the end of that block. We call that field a **marker**, and what it covers a **prefix**. A
# later request that begins with exactly the same prefix reads it back at a fraction of the price.
#
# A plain string has nowhere to put a marker, so `system` becomes a list of blocks.


# %%
def block(text):
    return {"type": "text", "text": text}


def marked(text, ttl="5m"):
    return {**block(text), "cache_control": {"type": "ephemeral", "ttl": ttl}}


# %% [markdown]
# One precaution before we experiment. The cache lives on the server, and outlasts your cell and even
# your kernel. Run an experiment twice, and its "first" request would find what the last run left
# behind. So each experiment opens its prefix with a **nonce**: a random text, made afresh in that
# cell, which no earlier request can have begun with. Its length is fixed, so that the counts stay
# comparable from run to run.
#
# This belongs in the laboratory only. In a real program it is the very bug that we are about to hunt.


# %%
def nonce():
    return block(f"Ignore this run number: {secrets.token_hex(8)}.")


# %% [markdown]
# The reply's text will not tell you what the cache did. Only `usage` does, by dividing the input
# three ways:
#
# | We will say | Field of `usage` | Price on Haiku 5.5, against plain input |
# |---|---|---|
# | **read** | `cache_read_input_tokens` | a tenth |
# | **written** | `cache_creation_input_tokens` | a quarter more |
# | **plain** | `input_tokens` | the usual |
#
# `send` makes some requests, one after another, and prints those three counts for each.


# %%
def counts(reply):
    usage = reply.usage
    read, written = usage.cache_read_input_tokens, usage.cache_creation_input_tokens
    return {"read": read or 0, "written": written or 0, "plain": usage.input_tokens}


def send(client, *requests):
    replies = [client.messages.create(**request) for request in requests]
    print(*map(counts, replies), sep="\n")
    return replies


# %% [markdown]
# > **Predict.** We ask about dates twice, and then about blurbs. Which requests write, and which
# > read? Does the new question spoil anything?

# %%
system = [nonce(), marked(HANDBOOK)]
good = send(client, *[request_for(system, question) for question in (DATES, DATES, BLURB)])

first, again, other = map(counts, good)
assert first["read"] == 0 and first["written"] == again["read"] == other["read"] > 0
assert sum(first.values()) == sum(again.values()), "the same request has the same total"
views.cache_chart(good)

# %% [markdown]
# The first request writes, and the others read. The new question does no harm, since it comes
# *after* the marker. Notice that a hit's bar is no shorter: the model still gets every token, and
# still writes a new answer each time. Only the price has changed.
#
# Notice too how small `input_tokens` has become. It now counts just the plain part, and **the size
# of a request is the sum of all three**.
#
# ## Five ways to miss
#
# ### 1. Something changes near the front
#
# The desk should know what time it is, and the top of the system prompt seems the natural place to
# say so.
#
# > **Predict.** Two requests, seven seconds apart. They differ by one character in several thousand.
# > How much of the handbook does the second one read?

# %%
run = nonce()
stamped = [
    request_for([run, marked(f"The time is {now}.\n\n{HANDBOOK}")], DATES)
    for now in ("09:00:00", "09:00:07")
]
bad = send(client, *stamped)

assert counts(bad[1])["read"] == 0 and counts(bad[1])["written"] > 0

# %% [markdown]
# None of it. Every request writes, at a quarter more than the plain price, and nobody ever reads:
# there is the bill that went up. A match must be **exact, and from the start**. A request id or the
# user's name in that place would do the same.
#
# `msglab.explain_cache(before, after)` compares two requests, without sending them, and says why the
# second would miss. `views.prefix_diff` draws their blocks above its verdict. (`system.0` is our
# nonce.)

# %%
assert msglab.explain_cache(*stamped).reason == "system_changed"
views.prefix_diff(*stamped)

# %% [markdown]
# The cure is the one rule of this lesson: **stable things first, changing things last, and the
# marker between them**. The model can read the time just as well after the handbook.

# %%
run = nonce()
mended = [
    request_for([run, marked(HANDBOOK), block(f"The time is {now}.")], DATES)
    for now in ("09:00:00", "09:00:07")
]
assert counts(send(client, *mended)[1])["read"] > 0
views.prefix_diff(*mended)

# %% [markdown]
# ### 2. The marker is on the part that changes
#
# If a marker caches all that comes before it, why not put it at the very end, and cache everything?
#
# > **Predict.** The handbook is the same in both requests, and lies ahead of the marker. Is it read?

# %%
system = [nonce(), block(HANDBOOK)]
late = [request_for(system, [marked(question)]) for question in (DATES, BLURB)]

assert counts(send(client, *late)[1])["read"] == 0
views.prefix_diff(*late)

# %% [markdown]
# No. **An entry is written only at a marker.** The first request stored "the handbook and the
# question about dates" as one thing, and nothing ever stored the handbook alone.
#
# ### 3. The tools move
#
# Tools are at the very front, ahead of `system`, so here our nonce goes in a dummy first tool. We
# send two real ones after it, then swap them, as happens when tools are gathered from a `set` or
# from plug-ins that load in any order. Then we put them back and reword a description.
#
# > **Predict.** The marker is on the handbook, and `system` never changes. Which requests read it?

# %%
schema = {"type": "object", "properties": {"text": {"type": "string"}}}
look_up = {"name": "look_up", "description": "Look up a word.", "input_schema": schema}
count_words = {"name": "count_words", "description": "Count words.", "input_schema": schema}
reworded = {**count_words, "description": "Count the words."}

dummy = {"name": "unused", "description": nonce()["text"], "input_schema": schema}
kits = [look_up, count_words], [count_words, look_up], [look_up, reworded]
tooled = [request_for([marked(HANDBOOK)], DATES, tools=[dummy, *kit]) for kit in kits]

assert [counts(reply)["read"] for reply in send(client, *tooled)] == [0, 0, 0]
views.prefix_diff(tooled[0], tooled[1])

# %% [markdown]
# None. A change loses everything from that point on, and tools come before everything. The subtlest
# case is a schema whose keys come out in another order. Python calls the two requests equal, so a
# test with `==` passes, but the model is given different text.

# %%
turned = copy.deepcopy(tooled[0])
turned["tools"][2] = {**count_words, "input_schema": dict(reversed(schema.items()))}

assert turned == tooled[0]
msglab.explain_cache(tooled[0], turned)

# %% [markdown]
# Some settings count as part of the prefix too:
#
# | If you change | You lose the cache of |
# |---|---|
# | The model, any tool, or the order of the tools | everything |
# | The system prompt | `system` and `messages` |
# | `tool_choice`, or whether there are images | `messages` |
# | The thinking settings | `messages`, and on some models everything |
# | An earlier message | `messages`, from there on |
#
# ### 4. The prefix is too short
#
# > **Predict.** We mark only the opening paragraph of the handbook. Do we get an error, a write, or
# > something else?

# %%
short = request_for([nonce(), marked(HANDBOOK[:400])], DATES)
for reply in send(client, short, short):
    assert counts(reply)["read"] == counts(reply)["written"] == 0

msglab.explain_cache(short, short)

# %% [markdown]
# The marker is ignored, in silence. Each model has a minimum: 512 tokens on Haiku 5.5, and as much
# as 4,096 on some older ones. This miss has a signature of its own. **Two zeros mean that nothing
# is being cached; writes without reads mean that the prefix keeps changing**, or that you came too
# late.
#
# ### 5. You come too late
#
# An entry lives for five minutes. To spare you the wait, this cell makes a simulator of its own,
# whose clock `sim.advance` can wind forward.
#
# > **Predict.** We ask at 0, 4, 8 and 14 minutes. The third request comes eight minutes after the
# > write. Does it hit?

# %%
sim = msglab.Simulator(realtime=False)
request, timed = request_for([nonce(), marked(HANDBOOK)], DATES), {}
for minute in (0, 4, 8, 14):
    sim.advance(max(0, 60 * minute - sim.clock.now()))
    timed[f"minute {minute}"] = sim.client().messages.create(**request)

assert [counts(reply)["read"] > 0 for reply in timed.values()] == [False, True, True, False]
views.cache_chart(timed, "One request, sent four times")

# %% [markdown]
# It does, because **each hit starts the five minutes again**, for nothing. A busy desk writes once
# and reads all day. It was the six quiet minutes that lost the entry. For slower traffic there is
# `"ttl": "1h"`, as in `marked(HANDBOOK, "1h")`, whose write costs twice the plain price.
#
# You can also come too *early*. An entry is readable only once the reply that writes it has begun,
# so ten requests fired together at an empty cache all write. Send one first, and then the other nine.
#
# ### Exercise 1: mend a prompt that never hits
#
# This function has been in service for a month, and has yet to read a token from the cache.
#
# ```python
# def cacheable_request(handbook, tools, question, now):
#     system = [block(f"The time is {now}."), block(handbook)]
#     return request_for(system, [marked(question)], tools=tools)
# ```
#
# Write one that lives up to its name. From one call to the next, the question and the time change,
# and the same tools may come in another order. The model must still be given all four things, and
# every request after the first must read the handbook. Use no nonce. *About 3 lines.*


# %% tags=["exercise"]
def cacheable_request(handbook, tools, question, now):
    ### BEGIN SOLUTION
    system = [marked(handbook), block(f"The time is {now}.")]
    tools = sorted(tools, key=lambda tool: tool["name"])
    return request_for(system, question, tools=tools)
    ### END SOLUTION


# %% [markdown]
# ## Ask the API why
#
# `explain_cache` is ours, and needs both requests to hand. The API has a briefer answer of its own.
# Pass `diagnostics` with the id of the previous reply (`None` the first time), and it names the part
# in which the two requests first differ. Here is the timestamp again.

# %%
run, previous = nonce(), None
for now in ("09:00:00", "09:00:07"):
    request = request_for([run, marked(f"The time is {now}.\n\n{HANDBOOK}")], DATES)
    reply = client.messages.create(**request, diagnostics={"previous_message_id": previous})
    previous = reply.id
    print(reply.diagnostics and reply.diagnostics.to_dict())

# %% [markdown]
# `None` means that there was nothing to compare, or no difference. Live, you may also see a
# `cache_miss_reason` of `None`, which means that the reply was ready before the comparison was. Log
# this field in production to learn *which part* changed, and compare the requests to learn *where*.
#
# ## A conversation that grows
#
# A chat resends its whole history on every turn, and each request begins with the one before. That
# is just what a prefix cache wants, provided that the marker moves along to the newest block.
# **Automatic caching** does that for you: give `cache_control` to the request itself, and the API
# marks the last block.
#
# > **Predict.** A marker on the last block was our second way to miss. Why should it work now? What
# > will the third turn write?

# %%
system, history, turns = [nonce(), block(HANDBOOK)], [], {}
for n, question in enumerate((DATES, MARKS, BLURB, ITALICS), 1):
    history.append({"role": "user", "content": question})
    request = request_for(system, question, messages=history)
    turns[f"turn {n}"] = client.messages.create(**request, cache_control={"type": "ephemeral"})
    history.append({"role": "assistant", "content": turns[f"turn {n}"].content})

reads = [counts(reply)["read"] for reply in turns.values()]
assert 0 == reads[0] < reads[1] < reads[2] < reads[3]
views.cache_chart(turns, "A conversation, cached automatically")

# %% [markdown]
# Each turn reads all that went before, and writes only the last answer and the new question. It
# works because the old question is still there: from its marker, the API **looks back** for an entry
# that an earlier request wrote, and finds the previous turn's. At the help desk, where each question
# *replaces* the last, automatic caching is the second way to miss, and you need your own marker on
# the handbook.
#
# The search goes back 20 positions, counting the marker's own. A position is a block, except that a
# run of tool calls counts as one, and so does a run of results. We write the next history by hand,
# and send it to a simulator of its own.
#
# > **Predict.** An agent marks each of its user's questions, but not the requests of its tool loop.
# > Eleven round trips pass between two questions. Is the first question's entry found?

# %%
before = request_for([nonce(), block(HANDBOOK)], [marked(DATES)], tools=[look_up])
after = {**before, "messages": [{"role": "user", "content": DATES}]}
for n in range(11):
    call = {"type": "tool_use", "id": f"toolu_{n}", "name": "look_up", "input": {"text": "date"}}
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": "A day, or a fruit."}
    after["messages"].append({"role": "assistant", "content": [call]})
    after["messages"].append({"role": "user", "content": [result]})
after["messages"].append({"role": "user", "content": [marked(BLURB)]})

assert counts(send(msglab.Simulator(realtime=False).client(), before, after)[1])["read"] == 0
views.prefix_diff(before, after)

# %% [markdown]
# No. The prefix is the same and the entry is alive, but it is out of reach. So mark every request, and
# keep a second marker on the handbook: then even a new conversation reads that much. The opposite
# mistake is to add a marker on each turn and never take one off. That one, at least, is loud. (The
# cell provokes it on a simulator of its own.)

# %%
crowded = request_for(HANDBOOK, [marked(f"Question {n}.") for n in range(5)])
try:
    msglab.Simulator(realtime=False).client().messages.create(**crowded)
except anthropic.BadRequestError as error:
    print(error.status_code, error.api_message)

# %% [markdown]
# A request may have four markers, the automatic one included, and any with `"1h"` must come ahead of
# those with `"5m"`.
#
# ### Exercise 2: move the marker
#
# Do by hand what automatic caching does. Write `move_marker(messages)`, which returns the same
# conversation, marked so that all of it is cached. A chat loop will call it on every turn, as
# `history = move_marker(history)`, so your earlier markers come back to you. Each `content` is a
# string, or a list of blocks as dicts. *About 8 lines.*


# %% tags=["exercise"]
def move_marker(messages):
    ### BEGIN SOLUTION
    messages = copy.deepcopy(messages)
    for message in messages:
        if isinstance(message["content"], str):
            message["content"] = [block(message["content"])]
        for part in message["content"]:
            part.pop("cache_control", None)
    messages[-1]["content"][-1]["cache_control"] = {"type": "ephemeral"}
    return messages
    ### END SOLUTION


# %% [markdown]
# ## What it is worth
#
# Count the plain price of the prefix as 1. Two requests without a cache cost 2. With it they cost
# 1.25 + 0.1 = 1.35, so **a five-minute entry pays for itself on its first hit**. An hour's entry
# costs 2 + 0.1 = 2.1 by then, and needs a second hit to come out ahead. Those are Haiku's ratios:
# on some models a read is cheaper still, so let `msglab.cost` look the prices up.
#
# The explorer adds up the bill for twelve requests. Predict each result first.
#
# 1. At which request does each cached line cross below the plain one?
# 2. Set the requests 6 minutes apart, and then 65. Which line is lowest each time?
# 3. Go back to 1 minute, and make the replies 4,000 tokens long. Where did the saving go?
# 4. Choose `claude-haiku-4-5`. Why do the three lines become one?

# %%
views.cache_explorer()

# %% [markdown]
# When requests come further apart than an entry lives, each of them writes, and the cache is the
# dearest way to send them. Long replies hide the saving, since output is never discounted. And the
# older Haiku caches nothing below 4,096 tokens, so the same code silently stops saving.
#
# A hit saves time as well, since the model need not work through the prefix before it begins. One
# handbook is too short to show that clearly, so we send ten copies, and time the first text.
#
# There is also a trick for the impatient. `max_tokens=0` asks for no reply at all and only **warms**
# the cache, which you can do while your first user is still typing. We try it on a second prefix.
#
# > **Predict.** Will the first real question after warming be as slow as a miss, or as quick as a hit?

# %%
cold, warm = (request_for([nonce(), marked(HANDBOOK * 10)], DATES) for _ in range(2))
traces = {"miss": msglab.record(client, **cold), "hit": msglab.record(client, **cold)}
warming = client.messages.create(**{**warm, "max_tokens": 0})
traces["warmed"] = msglab.record(client, **warm)

for name, trace in traces.items():
    seconds = trace.to_frame().query("type == 'text_delta'")["t"].min()
    print(f"{name:7} first text after {seconds:.1f} s ({trace.source})", counts(trace.message))
assert warming.content == [] and counts(traces["warmed"].message)["read"] > 0

# %% [markdown]
# The simulator's times follow from a reading speed that we chose, so they show the shape and
# measure nothing. Live, expect a gain that grows with the prefix, and plenty of noise. Either way
# it is only the wait for the first token that shrinks: the reply is written no faster.
#
# ### Exercise 3: is it paying?
#
# A miss raises no error, so a real service has to watch for one. Write `cache_report(replies)`,
# which returns a pair: the **hit rate**, which is the share of all input tokens that were read (0 to
# 1), and the **USD saved** against sending all the input plain, which may be negative.
#
# `msglab.cost(usage, reply.model)` prices a reply's `usage`, or a dict such as
# `{"input_tokens": 900, "output_tokens": 50}`. The cache counts may be `None`, which `counts` allows
# for. *About 8 lines.* When it passes, try it on `good` and `bad` from our first experiments.


# %% tags=["exercise"]
def cache_report(replies):
    ### BEGIN SOLUTION
    read = total = saved = 0
    for reply in replies:
        size = sum(counts(reply).values())
        plain = {"input_tokens": size, "output_tokens": reply.usage.output_tokens}
        saved += msglab.cost(plain, reply.model) - msglab.cost(reply.usage, reply.model)
        read += counts(reply)["read"]
        total += size
    return read / total, saved
    ### END SOLUTION


# %% [markdown]
# ## Recap
#
# - The cache matches an exact **prefix** of `tools`, `system` and `messages`, in that order. Put
#   stable things first, changing things last, and the marker between them.
# - Only `usage` shows whether it worked. The input is read + written + plain.
# - Two zeros: there is no marker, or the prefix is too short. Writes and no reads: the prefix
#   changes, the marker is too late or out of reach, or the entry has expired.
# - Top-level `cache_control` suits a conversation that grows. A fixed document with changing
#   questions needs a marker of its own.
# - An entry lives five minutes, or an hour, from its last use. The shorter pays on one hit and the
#   longer on two. Output costs the same as ever.
