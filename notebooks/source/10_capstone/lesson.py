# /// lesson
# title = "Capstone"
# question = "Can I build something that survives all of this?"
# minutes = 90
# marks = "Opening 10, the four stages 20, 40, 60, 80"
# mistakes = "A throttle that loses the last update; running tools before the reply is stored"
# ///

# %% [markdown]
# A small publisher wants a writing assistant. It should know the house style, write files while
# the editor watches, and never spoil one. You could show it off this afternoon with the loop from
# lesson 03, and the demonstration would go well. **What happens in the week after that?**
#
# In this lesson you build one that lasts. It will:
#
# - write its handbook to the cache once, and read it cheaply after that;
# - show a file as it is being written;
# - come through the faults of this course, which a scorecard will deal it one by one.
#
# *About 90 minutes, in four stages, with a natural break after the second. It uses all the earlier
# lessons except the one on batches. There is little new to read here: the time is for writing.*

# %%
import json
import secrets

import pandas as pd
from IPython.display import display

import msglab
from msglab import MODEL

client = msglab.connect()
print(msglab.describe(client))

# %% [markdown]
# ## The desk
#
# The assistant works for the imaginary Low Tide Press, whose handbook you cached in lesson 07. Its
# files live in a dict, so nothing on your disk is at risk. It can list them, read one and save one.

# %%
HANDBOOK = (msglab.DATA / "documents" / "handbook.md").read_text(encoding="utf-8")
files = {"tides.md": "Low water at dawn.\n"}


def save_file(filename, text, append=False):
    files[filename] = (files.get(filename, "") if append else "") + text
    return f"Saved {filename}."


FUNCTIONS = {
    "list_files": lambda: sorted(files),
    "read_file": lambda filename: files[filename],
    "save_file": save_file,
}


# %% [markdown]
# Notice `append`. It is optional, it comes last, and a call that loses it does not fail. It
# **overwrites the file**.


# %%
def tool(name, description, required, **types):
    properties = {key: {"type": kind} for key, kind in types.items()}
    schema = {"type": "object", "properties": properties, "required": required}
    return {"name": name, "description": description, "input_schema": schema}


fields = {"filename": "string", "text": "string", "append": "boolean"}
TOOLS = [
    tool("list_files", "List the names of the files.", []),
    tool("read_file", "Return the text of a file.", ["filename"], filename="string"),
    tool("save_file", "Replace a file's text, or add to it.", ["filename", "text"], **fields),
]


# %% [markdown]
# ## The loop that we already have
#
# Here is the loop of lesson 03, fitted to the job. It sends the handbook as its system prompt, and
# returns the text of the last reply. It is also handed `show`, a function that puts text on the
# editor's screen, but it has nothing to show until the reply is over.


# %%
def run_tool(call, functions):
    result = {"type": "tool_result", "tool_use_id": call.id}
    try:
        return result | {"content": json.dumps(functions[call.name](**call.input))}
    except Exception as error:
        return result | {"content": repr(error), "is_error": True}


def naive_assistant(client, messages, tools, functions, handbook, show):
    settings = {"model": MODEL, "max_tokens": 4096, "system": handbook, "tools": tools}
    for _ in range(10):
        reply = client.messages.create(**settings, messages=messages)
        messages.append(reply.to_param())
        if reply.stop_reason != "tool_use":
            return "".join(block.text for block in reply.content if block.type == "text")
        calls = [block for block in reply.content if block.type == "tool_use"]
        messages.append({"role": "user", "content": [run_tool(c, functions) for c in calls]})
    raise RuntimeError("No answer after 10 turns.")


# %% [markdown]
# It is not careless code. It answers every call, reports a tool's failure and counts its turns.
#
# The **scorecard** runs an assistant through 22 scenarios, each modelled on a fault that people
# have met in real programs. Every scenario gets a simulator of its own, whichever back end you are
# on. The scorecard never reads the code. It watches which tools ran and what was sent, and then
# tries to carry on the conversation from the history that was left. A second argument to `check`
# names the exercise, so we can try any function on it.
#
# > **Predict.** How many of the 22 will this loop pass?

# %%
score = msglab.check(naive_assistant, "assistant")

assert not score.passed
score

# %% [markdown]
# Nine. Look at *how* it fails, for it seldom crashes. It hands over half a sentence as an answer,
# or leaves a history that breaks the **next** request, far from the cause.
#
# Some of its passes are luck, too. It does not stream, so a broken response is a plain failed
# request, which the SDK sends again. Once you stream for the sake of the preview, those retries
# become your job.
#
# One failure is worth seeing close up. On a simulator of our own, the model is asked to
# correct a note. It writes the right text, and puts quotation marks round its `false`.
#
# > **Predict.** Does anything raise an exception? What will the file hold?

# %%
sim = msglab.Simulator(realtime=False)
raw = '{"filename": "tides.md", "text": "Low water at dusk.\\n", "append": "false"}'
sim.queue({"content": [{"type": "tool_use", "name": "save_file", "raw_input": raw}]})
sim.queue({"content": "I have replaced the wrong time."})

files["tides.md"] = "Low water at dawn.\n"
asked = [{"role": "user", "content": "My notes say dawn, and it should be dusk."}]
print(naive_assistant(sim.client(), asked, TOOLS, FUNCTIONS, HANDBOOK, print))
print(repr(files["tides.md"]))

assert "dawn" in files["tides.md"], "the line that should have gone is still there"

# %% [markdown]
# To Python, the string `"false"` is true. So the file now gives two times for low water, and the
# editor has been told that all is well. No log would show an error, because there was none.
#
# We will build the new assistant from three parts and a loop. Each part has one job and a check of
# its own, so that a fault has only one place to be.
#
# | Stage | Function | Its job | Lessons |
# |---|---|---|---|
# | 1 | `writing_request` | Say what to send | 05, 07 |
# | 2 | `preview_reply` | Receive one reply, and show it | 04, 05 |
# | 3 | `settle_reply` | Store a finished reply, and run its tools | 03, 06 |
# | 4 | `assistant` | Decide what happens next | 02, 09 |
#
# ## Stage 1: the request
#
# The handbook is far longer than any question, and it goes out with every request of every
# conversation. That is the ideal thing to cache, provided that everything up to its last character
# is the same each time. The tools come ahead of it in the prefix, and in a real program they are
# often gathered from plug-ins, in no fixed order.
#
# Write `writing_request(messages, tools, handbook)`. It returns the arguments of a request as a
# dict, with `MODEL` and a `max_tokens` of 4096, and leaves its own arguments as they were.
#
# - The handbook is the system prompt. A new conversation, with a new question, must read it from
#   the cache, even if `tools` comes in another order.
# - The input of `save_file` must arrive as it is written.
#
# *About 8 lines.*


# %% tags=["exercise"]
def writing_request(messages, tools, handbook):
    ### BEGIN SOLUTION
    in_order = sorted(tools, key=lambda tool: tool["name"])
    return {
        "model": MODEL,
        "max_tokens": 4096,
        "tools": [{**tool, "eager_input_streaming": True} for tool in in_order],
        "system": [{"type": "text", "text": handbook, "cache_control": {"type": "ephemeral"}}],
        "messages": messages,
    }
    ### END SOLUTION


# %% [markdown]
# ## Stage 2: the preview
#
# The editor wants to see the file, and not the JSON around it. The SDK's `snapshot` is no help,
# since it leaves a string out until its closing quote has come. `msglab.Scanner`, from the end
# of lesson 06, keeps the string that is still open, and its `feed` returns the values that a
# fragment completed. `open_path` says whose string the open one is.
#
# > **Predict.** The third fragment stops in the middle of `\n`. What will the open string be?

# %%
scanner = msglab.Scanner()
for fragment in ['{"filename": "a.', 'md", "text": "Ebb', " tide\\", "nFlood", ' tide"}']:
    finished = {field.path: field.value for field in scanner.feed(fragment) if field.path}
    print(f"{fragment!r:21} open: {scanner.open_path} {scanner.open_string!r}  done: {finished}")

assert scanner.complete and scanner.open_string is None

# %% [markdown]
# The scanner holds half an escape back, so the open string is always fit to show. A path is a tuple
# of keys, and tells the file's text from its name. Look at the last line, though: the final words
# never appear in the open string. They arrive only in the finished value.
#
# There is one more trap. Jupyter limits how fast a kernel may send output, and drops what goes over
# the limit. Nobody can read a hundred updates a second anyway. Since each update holds *all* the
# text so far, you can skip as many as you like, except the last.
#
# Write `preview_reply(client, request, show)`. It streams the request and returns the trace.
# `msglab.record(client, on_event=f, **request)` calls `f` with each event as it arrives, and an
# event has a `type` (`"content_block_start"`, `"input_json_delta"` and so on), the `text` of its
# fragment, and its time `t` in seconds.
#
# - While a call's `text` is being written, call `show` with that text so far, and nothing else.
# - Do so at least once a second, and **at most 20 times a second**. Go by `event.t` or
#   `msglab.clock(client)`, because the check runs on a virtual clock.
# - When the text is whole, show all of it. A reply may hold several files.
#
# *About 15 lines. To change a variable of `preview_reply` from inside `f`, declare it `nonlocal`.*


# %% tags=["exercise"]
def preview_reply(client, request, show):
    ### BEGIN SOLUTION
    scanner, due = msglab.Scanner(), 0

    def on_event(event):
        nonlocal scanner, due
        if event.type == "content_block_start":
            scanner = msglab.Scanner()
        elif event.type == "input_json_delta":
            for field in scanner.feed(event.text):
                if field.path == ("text",):
                    show(field.value)
            if scanner.open_path == ("text",) and event.t >= due:
                show(scanner.open_string)
                due = event.t + 0.1

    return msglab.record(client, on_event=on_event, **request)
    ### END SOLUTION


# %% [markdown]
# ## Stage 3: the tools
#
# A preview is only a picture. The text on the screen may yet turn out to be cut off or broken, so
# nothing is saved until the reply has finished. By then the trace has a verdict on each call. Here
# is the call that spoiled our notes, recorded this time.

# %%
sim = msglab.Simulator(realtime=False)
sim.queue({"content": [{"type": "tool_use", "name": "save_file", "raw_input": raw}]})
trace = msglab.record(sim.client(), model=MODEL, max_tokens=4096, tools=TOOLS, messages=asked[:1])

call = trace.tool_inputs[0]
print(call.name, call.status, call.problem, sep=" | ")

assert not call.runnable

# %% [markdown]
# That one test would have saved the file. Each of `trace.tool_inputs` has the call's `id` and
# `name`, its `raw` text and parsed `value`, whether it is `runnable`, and the `problem` if not.
# `trace.content` has the reply's blocks as dicts, with `{}` in place of input that did not parse,
# and `trace.text` is its text, joined.
#
# Write `settle_reply(trace, functions, messages)`, for a reply that finished with `end_turn` or
# `tool_use`. It extends `messages` in place, and returns nothing.
#
# - Store the reply, less any empty text block. If that leaves nothing, store nothing.
# - Run each runnable call once, as `functions[name](**value)`, and answer all the calls. A function
#   may return anything that JSON can hold. A call that is not runnable, has no function or raises
#   gets an error result.
# - The editor may interrupt the kernel while a tool is running. Let the `KeyboardInterrupt` through,
#   but leave the reply in `messages`, with a result for every call.
#
# *About 18 lines. For the last point, think about what you could store before any tool runs.*


# %% tags=["exercise"]
def settle_reply(trace, functions, messages):
    ### BEGIN SOLUTION
    content = [block for block in trace.content if block.get("text") != ""]
    if content:
        messages.append({"role": "assistant", "content": content})
    stand_in = {"type": "tool_result", "content": "Interrupted: it may have run.", "is_error": True}
    results = [{**stand_in, "tool_use_id": call.id} for call in trace.tool_inputs]
    if results:
        messages.append({"role": "user", "content": results})
    for call, result in zip(trace.tool_inputs, results, strict=True):
        if call.status in ("invalid", "truncated"):
            result["content"] = json.dumps({"INVALID_JSON": call.raw})
        elif not call.runnable:
            result["content"] = call.problem
        else:
            try:
                value = functions[call.name](**call.value)
                result.update(content=json.dumps(value), is_error=False)
            except Exception as error:
                result["content"] = repr(error)
    ### END SOLUTION


# %% [markdown]
# ## Stage 4: the loop
#
# What is left is judgement. A trace comes back: is it an answer, a step towards one, something to
# try again, or the end of the road? Ask first how the stream ended, and only then why the model
# stopped.
#
# | `trace.outcome` | `trace.stop_reason` | What to do |
# |---|---|---|
# | `interrupted` | | Raise `KeyboardInterrupt`. The editor meant it. |
# | `dropped` or `error` | | Wait a little, and send the request again. (To be thrifty, go by `trace.error["type"]`, as in lesson 09.) |
# | `finished` | `max_tokens` | Send it again, with more room. |
# | `finished` | `tool_use`, with a call | Settle it, and go round again. |
# | `finished` | `end_turn` | Settle it, and return its text. |
# | `finished` | anything else | Give up. |
#
# When a request is sent again, its first reply was never stored, and none of its tools ran. That is
# what makes a retry safe, and it is why showing and settling are separate functions. A request that
# the API refuses has no trace: `record` raises the SDK's exception, and you can let that out.
#
# Write `assistant(client, messages, tools, functions, handbook, show)`. It does all that the three
# stages do, and follows the table.
#
# - It returns the text of the finished reply, and **returns in no other case**. To give up, raise
#   an exception, such as `RuntimeError`.
# - It gives each request three attempts, and the conversation ten turns.
# - However it ends, `messages` is a history that can be sent on, with no unfinished reply in it.
#
# Your three functions are the natural way to build it, and the check says "not attempted" while one
# that you call is blank. But the scorecard judges only behaviour, so any design that behaves will
# pass. *About 20 lines.*


# %% tags=["exercise"]
def assistant(client, messages, tools, functions, handbook, show):
    ### BEGIN SOLUTION
    def whole_reply():
        request = writing_request(messages, tools, handbook)
        for attempt in range(3):
            trace = preview_reply(client, request, show)
            if trace.outcome == "interrupted":
                raise KeyboardInterrupt
            if trace.outcome != "finished":
                msglab.clock(client).sleep(0.5 * 2**attempt)
            elif trace.stop_reason == "max_tokens":
                request["max_tokens"] *= 2
            else:
                return trace
        raise RuntimeError(f"No whole reply in three attempts: {trace}")

    for _ in range(10):
        trace = whole_reply()
        if trace.stop_reason != ("tool_use" if trace.tool_inputs else "end_turn"):
            raise RuntimeError(f"The reply cannot be used: {trace}")
        settle_reply(trace, functions, messages)
        if trace.stop_reason == "end_turn":
            return trace.text
    raise RuntimeError("No answer after 10 turns.")
    ### END SOLUTION


# %% [markdown]
# If some rows fail, mend the first and check again: one cause is often behind several. The last
# column says where to read about it.
#
# ## A day at the desk
#
# Now for a real job, on `client`. First we need a screen. A display that has an id can be redrawn
# in place, so this function opens one and returns a `show` for it.


# %%
def new_screen():
    screen = display({"text/plain": "…"}, raw=True, display_id=True)
    return lambda text: screen.update({"text/plain": text}, raw=True)


# %% [markdown]
# So that these cells work whether or not you have finished, they use `msglab.run_conversation`, the
# kit's own version of what you have been building. It runs a scanner for you, and hands its
# `on_update` each fragment. The throttle is ours to add.


# %%
def previewer(client, show):
    clock, due = msglab.clock(client), 0

    def on_update(update):
        nonlocal due
        for field in update.fields:
            if field.path == ("text",):
                show(field.value)
        if update.scanner and update.scanner.open_path == ("text",) and clock.now() >= due:
            show(update.scanner.open_string)
            due = clock.now() + 0.1

    return on_update


# %% [markdown]
# We force a call and turn thinking off, so that the file starts at once. (The kit's loop drops
# `tool_choice` once that call has run, or the model could never end its turn.) The run number
# ahead of the handbook breaks the cache on purpose, as in lesson 07, so that each run of this cell
# starts cold. Leave it out of a real program.
#
# > **Predict.** The job takes two requests. Which of them writes the handbook to the cache, and
# > which reads it? Run the cell and watch the file grow.

# %%
JOB = "Write a page of about 150 words on how to look into a rock pool. Save it as chapter 4."
handbook = f"Ignore this run number: {secrets.token_hex(8)}.\n{HANDBOOK}"

conversation = msglab.run_conversation(
    [{"role": "user", "content": JOB}],
    TOOLS,
    FUNCTIONS,
    fine_grained=True,
    client=client,
    on_update=previewer(client, new_screen()),
    system=[{"type": "text", "text": handbook, "cache_control": {"type": "ephemeral"}}],
    tool_choice={"type": "tool", "name": "save_file"},
    thinking={"type": "disabled"},
)

# %% [markdown]
# That was the preview. Here are the assistant's own words, what is on the desk, and the tokens that
# each request was billed for.

# %%
print(conversation.text, sorted(files), sep="\n")

usages = [trace.message.usage for trace in conversation.traces if trace.message]
rows = [
    (u.cache_creation_input_tokens, u.cache_read_input_tokens, u.input_tokens, u.output_tokens)
    for u in usages
]
assert usages[-1].cache_read_input_tokens > 0, "the last request should find the handbook cached"
columns = ["written to cache", "read from cache", "plain input", "output"]
pd.DataFrame(rows, [f"request {n + 1}" for n in range(len(rows))], columns)

# %% [markdown]
# The first request writes the handbook, and the second reads it. So the cache pays for itself within
# a single job, because a round trip is two requests.
#
# When your scorecard is clean, give the desk to your own assistant. Copy this into a new cell, and
# try interrupting the kernel while the file is growing. Then run its second line alone, in
# another cell: the history in `messages` is still good.
#
# ```python
# messages = [{"role": "user", "content": JOB}]
# assistant(client, messages, TOOLS, FUNCTIONS, HANDBOOK, new_screen())
# ```
#
# ## Recap
#
# - Put what never changes first, in a fixed order, and mark its end for the cache.
# - Show early, and act late. A preview may come from half a reply; a tool runs only on a whole one.
# - Ask how the stream ended, then why the model stopped, then whether the input fits.
# - Keep the history fit to send at every moment, so that no failure needs a repair.
# - Every loop has a limit, and giving up never looks like an answer.
#
# ## Where to go next
#
# **Go live.** [Lesson 00](00_start_here.ipynb) shows the switch. A clean scorecard says that your
# code copes with these faults as we simulate them. It says nothing of whether the writing is any
# good, and only a real model can show you that.
#
# **Grow the assistant.** Cache the conversation as well as the handbook, as in
# [lesson 07](07_prompt_caching.ipynb). Check a shelf of manuscripts overnight at half the price,
# with [lesson 08](08_batches.ipynb). Before you let it touch real files, keep it inside one folder
# and have it ask before it overwrites: a filename that fits the schema can still be `../../anything`,
# and a file that it reads can hold instructions of its own.
#
# **Keep the habit.** You can take `msglab.Simulator` into your own tests, and queue the fault that
# you fear. When something new goes wrong, save the trace, as in
# [lesson 09](09_when_things_fail.ipynb), and make it your twenty-third scenario.
#
# Models and prices will change, and some of this course will go out of date with them. The method
# will keep: make a prediction, look at what really came over the wire, and write down the
# difference as a test.
