# /// lesson
# title = "Start here"
# question = "What is real here, and what is simulated?"
# minutes = 10
# marks = "First call 3"
# ///

# %% [markdown]
# A first call to Claude takes five lines. The trouble comes later: a reply that stops in the middle
# of a word, a tool that runs on half of its input, a stream that goes silent, a bill ten times what
# you planned. This course makes each of those happen on purpose, shows you why, and has you write
# the cure.
#
# You need to know Python, and nothing about the API. You need no key, and it costs nothing.
#
# In this lesson you will make a first call, learn what is real here and what is simulated, and try
# an exercise. *About 10 minutes.* Click a cell and press **Shift+Enter** to run it.
#
# The outputs that you see already were stored, so that a lesson can be read without running it.
# Sliders and buttons appear only when you run their cell. You will often be asked to guess a
# result, so to keep the surprise, begin each lesson with **Edit → Clear Outputs of All Cells**.

# %%
import msglab
from msglab import MODEL, views

client = msglab.connect()
print(msglab.describe(client))

# %% [markdown]
# ## A first call

# %%
reply = client.messages.create(
    model=MODEL,
    max_tokens=1000,
    messages=[{"role": "user", "content": "In one sentence, what is a lighthouse for?"}],
)
for block in reply.content:
    if block.type == "text":
        print(block.text)

# %% [markdown]
# You named a model, set a limit on the length of the reply, and sent a list of messages. The reply
# holds more than its text. It says why it stopped, and how many **tokens** went in and came out. A
# token is a few characters, and it is the unit that you pay for.

# %%
print("stopped because:", reply.stop_reason)
print("tokens in:", reply.usage.input_tokens, " tokens out:", reply.usage.output_tokens)

assert reply.role == "assistant"

# %% [markdown]
# If that seems a lot of tokens for one sentence, it is: the model may think before it answers, and
# that counts too. Lesson 01 shows where.
#
# The `assert` is a habit of this course. Where a lesson makes a claim, a line of code tests it. If
# the API or the SDK changes, the lesson fails and does not go on teaching something false.
#
# ## What is real, and what is not
#
# `client` is no wrapper of ours. It is the client of Anthropic's own `anthropic` package, the SDK,
# and every call that you write here works unchanged in your own programs. There you would write
# `anthropic.Anthropic()` in place of `msglab.connect()`.

# %%
import anthropic

assert isinstance(client, anthropic.Anthropic)

# %% [markdown]
# What differs is who answers. By default it is a **simulator**, inside this very Python process.
#
# | | On the simulator |
# |---|---|
# | The SDK, with its types, exceptions and retries | Real |
# | What your request causes: errors, cut replies, buffering, caching | Computed, by rules taken from the documentation and from recorded traffic |
# | What the model says | Scripted. There is no model. |
# | Times and token counts | Estimates. Every figure says where its data came from. |
#
# You may change any prompt, and bring tools of your own.
#
# > **Predict.** A box like this comes before each experiment. Make your guess before you read on:
# > being wrong is what makes a lesson stick. What will a simulator say to a question that nobody
# > scripted?

# %%
other = client.messages.create(
    model=MODEL,
    max_tokens=1000,
    messages=[{"role": "user", "content": "Which is the best biscuit?"}],
)
print(*[block.text for block in other.content if block.type == "text"])

# %% [markdown]
# It does not pretend. (If you are live, you have just been told about biscuits.)
#
# ## A taste of what is coming
#
# A simulator can do something that the real API cannot: say just what you tell it to, and fail just
# when you ask. Lessons often make one of their own for that. `queue` dictates its next reply, and
# `realtime=False` lets it work out times without making you wait.
#
# Here it sends the same note twice, as the input of a tool (a function of yours that the model asks
# you to call), and we record when each character arrives. One setting differs. You need not follow
# the code yet.

# %%
sim = msglab.Simulator(realtime=False)
note = {"to": "The keeper", "text": "Wind the clockwork, trim the wick, polish the lens. " * 18}
request = {"model": MODEL, "max_tokens": 1000, "messages": [{"role": "user", "content": "Go."}]}

traces = {}
for name, eager in [("buffered", False), ("fine-grained", True)]:
    sim.queue({"content": [{"type": "tool_use", "name": "send", "input": note}]})
    tool = {"name": "send", "input_schema": {"type": "object"}, "eager_input_streaming": eager}
    traces[name] = msglab.record(sim.client(), tools=[tool], **request)

views.arrival_chart(traces)

# %% [markdown]
# Both are streams. One of them leaves your user looking at a still screen for over three seconds,
# and that one is the default. Lesson 05 explains it.
#
# ## How exercises work
#
# An exercise is a function with its body missing. Replace `raise NotImplementedError()` with your
# code and run the cell, then run the `check` below it. The check tries your function on several
# cases. Where one fails, it shows the input, what happened, what was expected, and a hint. Checks
# always use a simulator, so they never cost money, and nothing later depends on your answer.
#
# ### Exercise: count the tokens
#
# Write `total_tokens(reply)`, which returns the tokens in and the tokens out, added together. Get
# it wrong first, on purpose, to see what a hint looks like. *One line.*


# %% tags=["exercise"]
def total_tokens(reply):
    ### BEGIN SOLUTION
    return reply.usage.input_tokens + reply.usage.output_tokens
    ### END SOLUTION


# %% [markdown]
# ## Going live
#
# To send the same cells to the real API, put a file called `.env` beside these notebooks, and run
# the lesson again from the top:
#
# ```
# MSGLAB_BACKEND=live
# ANTHROPIC_API_KEY=your-key
# ```
#
# JupyterLab hides such files, so make it in a terminal or another editor. It is the first line that
# makes the switch: a key alone never takes you online. The first cell of each lesson says which
# back end you are on. The course uses the cheapest current model, on which our first call costs:

# %%
print(f"{100 * msglab.cost(reply.usage, MODEL):.4f} US cents")

# %% [markdown]
# By our estimate, one live pass through the whole course costs a few US cents. `docs/live.md`, in
# the project's folder, has the figure and its method.
#
# ## The map
#
# Each lesson stands alone in a fresh kernel. Most take 20 to 40 minutes.
#
# <!-- table: questions -->
# <!-- end of table -->
#
# These notebooks are your own copies, so change anything. To get a clean one, rename yours and run
# `msglab start` again. If a notebook gets into a muddle, choose **Kernel → Restart Kernel and Run
# All Cells**.
#
# ## Recap
#
# - `client.messages.create` takes a model, a limit and a list of messages.
# - The SDK is real. The server is a simulator until you say `MSGLAB_BACKEND=live`.
# - Predict, run, and then read what the output shows.
