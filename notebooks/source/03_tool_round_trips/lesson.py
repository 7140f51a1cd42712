# /// lesson
# title = "Tool round trips"
# question = "How does it call my code?"
# minutes = 40
# marks = "By hand 8, several calls 19, the loop 25, histories 37"
# mistakes = "Answering only the first call; a dict as a result's content; text before the results; slicing a call from its result"
# ///

# %% [markdown]
# You run a bicycle workshop, and you want Claude to answer questions about your stock. You write
# a function that looks up a part, and offer it as a tool. You ask how many inner tubes there are.
# The reply has no number in it, and your function has not run. **If the model does not run your
# tools, who does?**
#
# By the end you will be able to:
#
# - take a tool call there and back by hand, in five steps;
# - answer several calls at once, and report the ones that fail;
# - mend and shorten a history without parting a call from its result;
# - write the loop that does it all, and know when to use the SDK's.
#
# *About 40 minutes. It uses the histories of [lesson 01](01_messages.ipynb) and the stop reasons
# of [lesson 02](02_stop_reason.ipynb).*

# %%
import json
from typing import Literal

import anthropic

import msglab
from msglab import MODEL, views

client = msglab.connect()
print(msglab.describe(client))

# %% [markdown]
# ## One round trip, by hand
#
# A tool has two halves. One is an ordinary function, which stays on your machine.

# %%
STOCK = {
    "inner tube": {"in_stock": 14, "supplier": "Linkworks"},
    "chain": {"in_stock": 0, "supplier": "Linkworks"},
    "bell": {"in_stock": 2, "supplier": "Dingle"},
}


def check_stock(part):
    return STOCK[part]


# %% [markdown]
# The other is a description, and it is all that the model ever sees. `input_schema` is a JSON
# Schema for the arguments. The model chooses a tool by its `description`, so write that as you
# would for a new colleague: what the tool does, and what comes back.

# %%
stock_tool = {
    "name": "check_stock",
    "description": "Look up a bicycle part. Returns how many are in stock, and who supplies it.",
    "input_schema": {
        "type": "object",
        "properties": {"part": {"type": "string", "enum": list(STOCK)}},
        "required": ["part"],
    },
}

# %% [markdown]
# **Step 1: send the tools with the question.** Left alone, the model decides whether to call any.
# The next few cells need exactly one call, so here `tool_choice` insists on that.
#
# > **Predict.** What will the reply hold, and what will its `stop_reason` be?

# %%
settings = {"model": MODEL, "max_tokens": 2000, "tools": [stock_tool]}
question = {"role": "user", "content": "How many inner tubes are on the shelf?"}
one_call = {"type": "any", "disable_parallel_tool_use": True}

reply = client.messages.create(**settings, messages=[question], tool_choice=one_call)
print(reply.stop_reason, [block.type for block in reply.content])

assert reply.stop_reason == "tool_use"

# %% [markdown]
# **Step 2: find the call.** A `tool_use` block is a request, addressed to you. It has the tool's
# `name`, an `input` that is already a dict, and an `id`. The API has now finished: no connection
# is held open, and nothing waits. Running the function is up to you.

# %%
call = next(block for block in reply.content if block.type == "tool_use")
value = check_stock(**call.input)
print(call.id, call.name, call.input, "→", value)


# %% [markdown]
# The value goes back in a `tool_result` block, which names its call by `tool_use_id`. There is no
# role for tools: a result comes from your side, so it travels in a `user` message. We are about to
# get this wrong a few times, so `send` prints either the reply's text or the API's complaint.
#
# > **Predict.** The result below has the right id and the right value. Is that enough?


# %%
def send(client, messages, **changes):
    try:
        reply = client.messages.create(**settings | changes, messages=messages)
    except anthropic.BadRequestError as error:
        print(error.status_code, error.api_message)
        return None
    print(f"{reply.stop_reason}:", "".join(b.text for b in reply.content if b.type == "text"))
    return reply


result = {"type": "tool_result", "tool_use_id": call.id, "content": json.dumps(value)}
assert send(client, [question, {"role": "user", "content": [result]}]) is None

# %% [markdown]
# It is not. The API keeps no state, so it has never heard of that id. (The path says `messages.0`
# because our two `user` messages were merged.) The call must be in the history too, which gives us
# the other three steps.
#
# - **Step 3: append the whole reply.** Do not pick out the call or rebuild it. `to_param()` keeps
#   every block, thinking included.
# - **Step 4: answer by `tool_use_id`,** in the very next message. The content is a string or a list
#   of blocks, never a bare dict, which is why we used `json.dumps`.
# - **Step 5: send it all again,** with the tools. Leave the forcing `tool_choice` out, or the model
#   will have to make another call.

# %%
history = [question, reply.to_param(), {"role": "user", "content": [result]}]
final = send(client, history)

views.conversation_blocks([*history, final])

# %% [markdown]
# That is a **round trip**: two requests and four messages for one question. Everything else in this
# lesson is those five steps, repeated or gone wrong. Try them with a question or a tool of your
# own. With no script, the simulator makes up arguments that fit the schema, so do not be surprised
# if you ask about bells and it looks up chains.
#
# ## Several calls at once
#
# When the calls do not depend on each other, the model may make them all in one reply. It is free
# not to, so the cells of this section and the next ask a simulator of their own, whichever back
# end you are on.

# %%
quick = msglab.Simulator(seed=1, realtime=False).client()
count_all = {"role": "user", "content": "Count the inner tubes, the chains and the bells."}
several = quick.messages.create(**settings, messages=[count_all])

results = [
    {"type": "tool_result", "tool_use_id": b.id, "content": json.dumps(check_stock(**b.input))}
    for b in several.content
    if b.type == "tool_use"
]
print([block.type for block in several.content])


# %% [markdown]
# Three calls, and we have three results. They belong together in **one** `user` message.
#
# > **Predict.** Which of these will the API take: all three results, the three backwards, only the
# > first two, or all three after a polite word?


# %%
def answered_with(content):
    return [count_all, several.to_param(), {"role": "user", "content": content}]


polite = [{"type": "text", "text": "Here you are."}, *results]
assert send(quick, answered_with(results))
assert send(quick, answered_with(results[::-1]))
assert not send(quick, answered_with(results[:2]))
assert not send(quick, answered_with(polite))

# %% [markdown]
# Results pair with calls by id, so their order is free. But **every call needs a result**, and the
# third line names the one that we dropped. Code that looks only at a reply's first call works for
# weeks, and then meets this error on the day that the model makes two.
#
# The last line is the puzzling one. It says that the results are missing, and all three are there.
# `check_request` knows what the API means:

# %%
msglab.check_request({**settings, "messages": answered_with(polite)})


# %% [markdown]
# ## When a tool fails
#
# Here is a second tool. It asks a supplier's computer for a delivery time, and one of those
# computers never answers.


# %%
def delivery_time(supplier):
    if supplier == "Dingle":
        raise TimeoutError
    return {"working_days": 3}


delivery_tool = {
    "name": "delivery_time",
    "description": "Ask a supplier how many working days a delivery would take.",
    "input_schema": {
        "type": "object",
        "properties": {"supplier": {"type": "string"}},
        "required": ["supplier"],
    },
}
TOOLS = [stock_tool, delivery_tool]

# %% [markdown]
# If the exception escapes, your program stops with a call unanswered. Catch it and tell the model,
# in a result with `"is_error": True`. The model can then try another way, or explain.
#
# > **Predict.** We report the failure twice, as `str(error)` and as `repr(error)`. One of the two
# > is refused. Which?

# %%
quick = msglab.Simulator(realtime=False).client()
when = {"role": "user", "content": "When could Dingle deliver more bells?"}
asked = quick.messages.create(**settings | {"tools": TOOLS}, messages=[when])
slow = next(block for block in asked.content if block.type == "tool_use")
try:
    delivery_time(**slow.input)
except Exception as error:
    for words in (str(error), repr(error)):
        failed = {"type": "tool_result", "tool_use_id": slow.id, "content": words, "is_error": True}
        send(quick, [when, asked.to_param(), {"role": "user", "content": [failed]}], tools=TOOLS)

# %% [markdown]
# An exception raised without a message has an empty `str`, and an error result may not be empty.
# `repr` always has the type's name. The model reads whatever you put there, and may repeat it to
# your user, so make it useful and keep secrets out of it.
#
# ### Exercise 1: answer every call
#
# Write `answer_calls(reply, functions)`, where `functions` is a dict from a tool's name to its
# function. Run each call of the reply once, and return the one `user` message that answers them
# all. A function may return anything that JSON can hold. If it raises, or if there is no function
# of that name, that call gets an error result and the others still run. *About 10 lines. Try it
# before you read on, since the next section gives most of it away.*


# %% tags=["exercise"]
def answer_calls(reply, functions):
    ### BEGIN SOLUTION
    results = []
    for call in reply.content:
        if call.type == "tool_use":
            try:
                outcome = {"content": json.dumps(functions[call.name](**call.input))}
            except Exception as error:
                outcome = {"content": repr(error), "is_error": True}
            results.append({"type": "tool_result", "tool_use_id": call.id, **outcome})
    return {"role": "user", "content": results}
    ### END SOLUTION


# %% [markdown]
# ## The loop
#
# One result can lead to another call: the model cannot ask about a supplier until it knows who the
# supplier is. So we repeat the steps until it stops asking. First, one call in and one result out:


# %%
def run_tool(call, functions):
    result = {"type": "tool_result", "tool_use_id": call.id}
    try:
        return result | {"content": json.dumps(functions[call.name](**call.input))}
    except Exception as error:
        return result | {"content": repr(error), "is_error": True}


# %% [markdown]
# And then the five steps. It is tempting to write `while True`, but the model would then decide
# when you stop paying, and each turn costs more than the one before. Count the turns.


# %%
def tool_loop(client, messages, tools, functions, max_turns=10):
    for _ in range(max_turns):
        reply = client.messages.create(model=MODEL, max_tokens=2000, tools=tools, messages=messages)
        messages.append(reply.to_param())
        if reply.stop_reason != "tool_use":
            return reply
        calls = [block for block in reply.content if block.type == "tool_use"]
        messages.append({"role": "user", "content": [run_tool(c, functions) for c in calls]})
    raise RuntimeError(f"No answer after {max_turns} turns.")


# %% [markdown]
# > **Predict.** The job below needs two parts, and one of them is out of stock. How many tool
# > calls will it take, and how many requests?

# %%
FUNCTIONS = {"check_stock": check_stock, "delivery_time": delivery_time}
JOB = "Can we fit a new chain and an inner tube today? If a part is out, find when it could come."

messages = [{"role": "user", "content": JOB}]
last = tool_loop(client, messages, TOOLS, FUNCTIONS)
print(last.stop_reason, "after", len(messages) // 2, "requests")

# %% [markdown]
# Press **Next** to walk through what the loop did. A call and its result carry the same number.
# (Live, the model may take another route.)
#
# 1. Stop at reply 1. Which calls have no result? Could you send the history as it stands?
# 2. Why could the call in reply 2 not have been made in reply 1?
# 3. How many times was the first question sent?

# %%
views.step_through(messages)

# %% [markdown]
# Three calls in three requests, and the first question went out with each of them. Now for the
# limit. This simulator plays a model that will not take a timeout for an answer.

# %%
sim = msglab.Simulator(realtime=False)
again = {"type": "tool_use", "name": "delivery_time", "input": {"supplier": "Dingle"}}
sim.queue(*[{"content": [again]}] * 100)
try:
    tool_loop(sim.client(), [when], TOOLS, FUNCTIONS, max_turns=4)
except RuntimeError as error:
    print(error)

assert len(sim.requests) == 4

# %% [markdown]
# The loop raises, and does not return the last reply, so nobody can take giving up for an answer.
#
# ## Keep the pairs together
#
# Histories break in two common ways. The first is an interruption. You stop the kernel while a
# slow tool is running, after the loop has appended the reply and before it has appended the
# results. Then the user types something.

# %%
unanswered = {"role": "assistant", "content": several.to_dict()["content"]}
broken = [count_all, unanswered, {"role": "user", "content": "Are you still there?"}]
assert not send(msglab.Simulator(realtime=False).client(), broken)

views.conversation_blocks(broken)


# %% [markdown]
# Retrying will not help. The fault is in the history, so **every later request fails too**, until
# the calls are answered. Do not delete them: a tool may have done its work before you stopped it,
# and a model that sees no trace of that will order the chain twice. Answer with what you know.
#
# ### Exercise 2: mend a history
#
# Write `mend_history(messages)`, which returns a history that can be sent. Each call that has no
# result gets an error result, such as "Interrupted: this tool may have run." Keep everything that
# was there, and add nothing else. The messages and blocks are plain dicts, as in a history loaded
# from JSON, and a `content` may be a string. (`to_param()` leaves its blocks as objects, which is
# why `broken` uses `to_dict()`.) *About 12 lines.*


# %% tags=["exercise"]
def mend_history(messages):
    ### BEGIN SOLUTION
    def blocks(message):
        content = message["content"]
        return [{"type": "text", "text": content}] if isinstance(content, str) else content

    error = {"type": "tool_result", "content": "Interrupted: it may have run.", "is_error": True}
    answered = {block.get("tool_use_id") for message in messages for block in blocks(message)}
    mended, owed = [], []
    for message in messages:
        mended.append({**message, "content": owed + blocks(message)})
        ids = [block["id"] for block in blocks(message) if block["type"] == "tool_use"]
        owed = [{**error, "tool_use_id": id} for id in ids if id not in answered]
    return mended + [{"role": "user", "content": owed}] if owed else mended
    ### END SOLUTION


# %% [markdown]
# The second way is trimming. A long history is dear, so you keep only its last few messages.
#
# > **Predict.** Here are two questions with a round trip each. We keep the last five messages,
# > which begin with a `user` message as they should. What is wrong?

# %%
answer = {"role": "assistant", "content": "There are 14."}
long_history = [*history, answer, *answered_with(results)]

msglab.check_request({**settings, "messages": long_history[-5:]})


# %% [markdown]
# That `user` message is a result, and the slice has cut off its call. The safe unit is the
# **exchange**: a question, and everything up to the next question. An exchange begins at a `user`
# message that has no `tool_result` in it.
#
# Trimming also changes what stands before each thinking block, and lesson 01 showed that those
# blocks are bound to it. So trim between exchanges, and leave the old thinking blocks out of what
# you keep. The histories in this exercise have none.
#
# ### Exercise 3: trim whole exchanges
#
# Write `trim_history(messages, most)`. It returns the longest tail of the history that begins an
# exchange and has at most `most` messages. If even the last exchange is longer than that, it
# returns that exchange whole. The messages are plain dicts again. *About 7 lines.*


# %% tags=["exercise"]
def trim_history(messages, most):
    ### BEGIN SOLUTION
    def has_result(content):
        return not isinstance(content, str) and any(b["type"] == "tool_result" for b in content)

    starts = [
        i for i, m in enumerate(messages) if m["role"] == "user" and not has_result(m["content"])
    ]
    fitting = [i for i in starts if len(messages) - i <= most]
    return messages[fitting[0] if fitting else starts[-1] :]
    ### END SOLUTION


# %% [markdown]
# ## Where `tool_runner` fits
#
# The SDK has a loop of its own, still in beta. Its decorator joins the two halves of a tool: it
# writes the description from the docstring, and the schema from the type hints.


# %%
@anthropic.beta_tool(name="check_stock")
def stock_lookup(part: Literal["inner tube", "chain", "bell"]) -> str:
    """Look up a bicycle part. Returns how many are in stock, and who supplies it."""
    return json.dumps(check_stock(part))


stock_lookup.to_dict()

# %% [markdown]
# The runner yields each reply, and runs the tools in between. Two of its arguments matter here.
# `max_iterations` is the turn limit, and there is none unless you set it. `thread=False` makes it
# send the whole history each time, as we did. By default it uses another beta, in which the server
# keeps the history, and the simulator does not have that.

# %%
runner = client.beta.messages.tool_runner(
    **settings | {"tools": [stock_lookup]}, messages=[question], max_iterations=5, thread=False
)
for turn in runner:
    print(turn.stop_reason, [block.type for block in turn.content])

# %% [markdown]
# The same round trip, with less to write. Use the runner when your tools are plain functions and
# you want the answer at the end. Do look at the last reply's `stop_reason`: at its limit, or on a
# reply that was cut off, the runner just stops. Write your own loop when you need to decide what
# happens at each step.
#
# Ours is right as long as all goes well, and it is still naive. It does not check an input against
# its schema. It stores a reply that was cut off, refused or empty, and an interrupt breaks its
# history. [Lesson 06](06_invalid_json.ipynb) and [lesson 09](09_when_things_fail.ipynb) harden it,
# and the [capstone](10_capstone.ipynb) shows how it scores as it is.
#
# ## Recap
#
# - The model only asks, and your code runs the tool. Send the tools, get `tool_use`, append the
#   whole reply, answer by `tool_use_id`, and send it all again.
# - Every call needs a result in the next message. Results go together, and ahead of any text.
# - A failure is a result too, with `is_error` and content that is never empty.
# - Give every loop a turn limit. When you mend or trim, keep each call with its result.
