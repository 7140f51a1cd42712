# /// lesson
# title = "Invalid JSON"
# question = "When is it safe to run the tool?"
# minutes = 45
# marks = "Usual advice 13, safe reader 20, gallery 27, cures 34"
# mistakes = "Treating only `max_tokens` as a cut; storing raw text as `input`; JSON built with an f-string"
# ///

# %% [markdown]
# You turned on fine-grained streaming, and for a week all was well. Then one call arrives with
# `"word_count": undefined` in it, and your program dies, straight through the `try` that you wrote
# for this very day. The next call is worse: it raises nothing, and saves half a file. **When is a
# tool's input safe to run?**
#
# By the end you will be able to:
#
# - say how the usual advice fails on today's SDK, loudly and silently;
# - read a call in the safe order: raw events, stop reason, strict parse, schema, run;
# - write a loop that tells the model what it got wrong, and recovers.
#
# *About 45 minutes. It uses the loop of [lesson 03](03_tool_round_trips.ipynb) and the fragments of
# [lesson 05](05_tool_streaming.ipynb).*

# %%
import json

import anthropic
import jsonschema

import msglab
from msglab import MODEL, views

client = msglab.connect()
print(msglab.describe(client))

# %% [markdown]
# ## One mistake, two modes
#
# Here is the tool of lesson 05 again, and an input for it with one bad word. `undefined` is good
# JavaScript, but it is not JSON.

# %%
save_article_schema = {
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
BROKEN = '{"abstract": "Toast falls.", "meta": {"word_count": undefined, "review": "Sound."}}'
GOOD = BROKEN.replace("undefined", "1800")


# %% [markdown]
# A real model makes such a slip rarely, and never when you ask. So whichever back end you are on,
# our experiments use a simulator of their own. `model_writes` makes a fresh one, dictates the exact
# text of its next calls, and returns a client for it. The mistakes are staged, but the SDK that
# reads them is the real one.


# %%
def model_writes(tool, *texts, stop_reason=None):
    sim = msglab.Simulator(realtime=False)
    for text in texts:
        call = {"type": "tool_use", "name": tool["name"], "raw_input": text}
        sim.queue({"content": [call], "stop_reason": stop_reason})
    return sim.client()


def request_for(tool, eager=True, max_tokens=1000):
    return {
        "model": MODEL,
        "max_tokens": max_tokens,
        "thinking": {"type": "disabled"},
        "tools": [{**tool, "eager_input_streaming": eager}],
        "messages": [{"role": "user", "content": "Go ahead."}],
    }


# %% [markdown]
# > **Predict.** Fine-grained, you get what the model wrote. Buffered, the API sends only valid
# > JSON. So what does it send in place of `undefined`: `null`, nothing, or an error?

# %%
arrived = {}
for mode, eager in {"fine-grained": True, "buffered": False}.items():
    staged = model_writes(save_article_schema, BROKEN)
    trace = msglab.record(staged, **request_for(save_article_schema, eager))
    arrived[mode] = trace.tool_inputs[0].raw
    print(f"{mode}, stop_reason {trace.stop_reason}:\n  {arrived[mode]}")

assert arrived["fine-grained"] == BROKEN
assert isinstance(json.loads(arrived["buffered"])["meta"], str), "meta has become a string"

# %% [markdown]
# None of those. Look at the backslashes: the whole of `meta` has been **wrapped in a string**. That
# parses, and then `meta["word_count"]` raises a `TypeError` somewhere deep in your tool. Buffering
# promises JSON, and does not promise your schema. (The simulator follows one published example of
# this wrapping, so count on a wrong shape, and not on this exact one.)
#
# Notice too that both replies end with `tool_use`, as if nothing had happened. In either mode,
# finding the fault is your job.
#
# ## The usual advice
#
# Search for how to do that job, and you will find three recipes. Let us run them.
#
# ### "Parse the snapshot, and catch `JSONDecodeError`"
#
# > **Predict.** We start gently, with the **good** input. What does this print?

# %%
request = request_for(save_article_schema)
try:
    with model_writes(save_article_schema, GOOD).messages.stream(**request) as stream:
        for event in stream:
            if event.type == "input_json":
                try:
                    print(json.loads(event.snapshot))
                except json.JSONDecodeError:
                    print("not valid yet")
except TypeError as error:
    print("Crashed with TypeError:", error)

# %% [markdown]
# It crashes at the first event, with nothing wrong in the input. `snapshot` is already a dict, as
# you saw in lesson 05, so there is no text in it to parse.
#
# ### "Join the fragments, and guard the parse at the end"
#
# This sounds right, and for good input it works.
#
# > **Predict.** Now the input is the broken one. Which of the two `except` clauses runs?

# %%
raw, caught = "", None
try:
    with model_writes(save_article_schema, BROKEN).messages.stream(**request) as stream:
        for event in stream:
            if event.type == "input_json":
                raw += event.partial_json
            elif event.type == "content_block_stop":
                try:
                    json.loads(raw)
                except json.JSONDecodeError:
                    print("Our guard caught it.")
except ValueError as error:
    caught = error
    print("Crashed with ValueError:", str(error)[:47])
    print("We had received:", raw)

assert type(caught) is ValueError, "neither a JSONDecodeError nor an anthropic.APIError"
assert "undefined" not in raw, "the fragment with the fault never reached us"

# %% [markdown]
# The guard is never reached. To make each `snapshot`, the helper parses the text so far, and when
# that fails it raises **from the `for` line**. You can catch the error out there, but the stream is
# over. You have lost the rest of the input, the stop reason and the final usage, and you need the
# first two to decide what to do.
#
# ### "Let `get_final_message()` do it, and check the schema"
#
# That at least is short. This time the model makes no mistake at all. It is writing a checklist of
# five lines, and we have given it too few tokens.
#
# > **Predict.** The JSON stops in the middle of the list. Which raises, the SDK or the schema check?

# %%
make_file = {
    "name": "make_file",
    "input_schema": {
        "type": "object",
        "properties": {"filename": {"type": "string"}, "lines_of_text": {"type": "array"}},
        "required": ["filename", "lines_of_text"],
        "additionalProperties": False,
    },
}
steps = [
    "Wipe the tables.",
    "Count the till.",
    "Stack the chairs.",
    "Turn off the gas.",
    "Lock up.",
]
CHECKLIST = json.dumps({"filename": "closing.txt", "lines_of_text": steps})

# %%
cramped = request_for(make_file, max_tokens=92)
with model_writes(make_file, CHECKLIST).messages.stream(**cramped) as stream:
    message = stream.get_final_message()

(call,) = message.content
jsonschema.validate(call.input, make_file["input_schema"])  # raises if it does not fit
print(call.input)

assert 0 < len(call.input["lines_of_text"]) < len(steps) and message.stop_reason == "max_tokens"

# %% [markdown]
# Neither. The helper's parser is made for unfinished text: it drops an open string and closes the
# brackets. The result is a tidy dict that fits the schema, and the gas stays on all night. This is
# the dangerous failure, because **nothing tells you**, apart from a stop reason that we did not read.
#
# Would reading it be enough? Here the model closes its object too early, and the reply ends as usual.

# %%
early = '{"filename": "closing.txt", "lines_of_text": ["Wipe the tables."]}, "Turn off the gas."]}'
with model_writes(make_file, early).messages.stream(**request_for(make_file)) as stream:
    message = stream.get_final_message()
print(message.stop_reason, message.content[0].input)

assert message.stop_reason == "tool_use" and "gas" not in str(message.content[0].input)


# %% [markdown]
# The helper ignores whatever follows the closing brace. It is a good tool for showing a reply, but
# its idea of the input is a guess, and a tool should not run on a guess.
#
# ## The safe reader
#
# Each of those failures gives us a step, and the order matters.
#
# | Step | Because |
# |---|---|
# | 1. Read **raw events** to the end | Nothing parses the input, so nothing trips over it or guesses. |
# | 2. Look at the **stop reason** | A cut input can look broken, or whole, or empty. |
# | 3. **Parse strictly**, once | All of the text must be JSON. |
# | 4. Check the **schema** | JSON can have the wrong shape, in either mode. |
# | 5. **Run** the tool | Only now do we know what was asked. |
#
# Step 1 is the accumulator of lesson 05, less the parsing. It returns the blocks, the raw text of
# each call by its `id`, and the stop reason. (Thinking is off in this lesson. With it on, you would
# gather those deltas too.)


# %%
def read_reply(client, request):
    blocks, raws, stop_reason = {}, {}, None
    for event in client.messages.create(**request, stream=True):
        if event.type == "content_block_start":
            blocks[event.index] = event.content_block.to_dict()
            if event.content_block.type == "tool_use":
                raws[event.content_block.id] = ""
        elif event.type == "content_block_delta" and event.delta.type == "text_delta":
            blocks[event.index]["text"] += event.delta.text
        elif event.type == "content_block_delta" and event.delta.type == "input_json_delta":
            raws[blocks[event.index]["id"]] += event.delta.partial_json
        elif event.type == "message_delta":
            stop_reason = event.delta.stop_reason
    return [block for block in blocks.values() if block.get("text") != ""], raws, stop_reason


blocks, raws, stop_reason = read_reply(model_writes(save_article_schema, BROKEN), request)
assert list(raws.values()) == [BROKEN] and stop_reason == "tool_use", "all of it survives"


# %% [markdown]
# Its `return` drops empty text blocks, which the API can send but will not take back.
#
# For step 3, `json.loads` is nearly strict enough. It lets through `NaN`, `Infinity` and half of an
# emoji's pair of escapes, and any of those would make your *next* request fail, when you send the
# call back in the history. So we test for exactly that: can the value be written out again?
# `safe_input` then takes steps 2, 3 and 4 in order.


# %%
def parse_strictly(raw):
    """The value, or a ValueError. No text at all is a call with no arguments."""
    value = json.loads(raw or "{}")
    json.dumps(value, allow_nan=False, ensure_ascii=False).encode("utf-8")
    return value


def safe_input(raw, stop_reason, schema):
    if stop_reason != "tool_use":
        raise RuntimeError(f"the stop reason is {stop_reason}")
    value = parse_strictly(raw)
    jsonschema.validate(value, schema)
    return value


# %% [markdown]
# ### Cut it anywhere
#
# Now set the two readers against each other. The input is a refund, and we cut it after every
# character in turn, as `max_tokens` might. Each function returns the input on which it would run
# the tool, or raises.

# %%
REFUND = '{"order": "A-17", "items": ["teapot", "six cups"], "cents": 4250}'
refund = {"name": "refund", "input_schema": {"type": "object", "required": ["order", "items"]}}


def cut_short(text):
    return model_writes(refund, text, stop_reason="tool_use" if text == REFUND else "max_tokens")


def helper_and_schema(text):
    with cut_short(text).messages.stream(**request_for(refund)) as stream:
        (call,) = stream.get_final_message().content
    jsonschema.validate(call.input, refund["input_schema"])
    return call.input


def safe_reader(text):
    _, raws, stop_reason = read_reply(cut_short(text), request_for(refund))
    (raw,) = raws.values()
    return safe_input(raw, stop_reason, refund["input_schema"])


# %% [markdown]
# Drag the slider, and predict before you do.
#
# 1. How many different sums of money can the helper refund?
# 2. Find the earliest cut at which it runs the tool. Which items are refunded?
# 3. `cents` is optional. Would making it required remove every wrong run?

# %%
views.cut_anywhere(REFUND, {"SDK helper and schema": helper_and_schema, "Safe reader": safe_reader})

# %% [markdown]
# The helper refunds 4, 42 or 425 cents as readily as 4250, and its first run, at the opening `[`,
# has no items at all. Requiring `cents` would stop the early runs, but no schema can tell that 425
# was going to be 4250. The safe reader runs the tool at one position only, when nothing is missing.
#
# ## A gallery of faults
#
# What else goes wrong? These are the kinds of fault that people report. `msglab.record` judges each
# call by the same steps as your reader, and the gallery marks the first character that cannot be right.
#
# > **Predict.** One of these ten passes every test, and is still not what the model meant. Which?

# %%
FAULTS = {
    "A word without quotes": '{"filename": notes.txt, "lines_of_text": []}',
    "A trailing comma": '{"filename": "a.txt", "lines_of_text": ["tea", "milk",]}',
    "A quote inside a string": '{"filename": "a.txt", "lines_of_text": ["Say "when"."]}',
    "A raw new line": '{"filename": "a.txt", "lines_of_text": ["tea\nmilk"]}',
    "A Windows path": r'{"filename": "C:\shop\a.txt", "lines_of_text": []}',
    "Another Windows path": r'{"filename": "C:\temp\new.txt", "lines_of_text": []}',
    "Not a number": '{"filename": "a.txt", "lines_of_text": [NaN]}',
    "Half an emoji": r'{"filename": "a.txt", "lines_of_text": ["Thanks \ud83d"]}',
    "Text after the end": '{"filename": "a.txt", "lines_of_text": []} Done!',
    "A list inside a string": '{"filename": "a.txt", "lines_of_text": "[1, 2]"}',
}
gallery = {
    name: msglab.record(model_writes(make_file, text), **request_for(make_file))
    for name, text in FAULTS.items()
}
views.fault_gallery(gallery)

# %% [markdown]
# The mark is where a parser *notices*, which may be after the mistake. `notes.txt` survives its
# first letter because it might have been `null`, and the stray quote looks like the end of a string
# until a `w` follows it.
#
# The one that passes is the second path. `\t` and `\n` are legal escapes, so the name holds a tab and
# a new line. No reader can catch that: a tool must still check its own arguments.

# %%
(passed,) = [trace.tool_inputs[0] for trace in gallery.values() if trace.tool_inputs[0].runnable]
print(passed.value["filename"])


# %% [markdown]
# ### Exercise 1: name the fault
#
# Different faults have different cures, so a log should say which one it was. Write
# `classify_input(raw, stop_reason, schema)`, which never raises, and returns the first of these
# that applies:
#
# - `"cut"`, if the reply did not end with `tool_use`;
# - `"broken"`, if the text is not strictly JSON (no text at all counts as `{}`);
# - `"wrong shape"`, if it does not fit the schema;
# - `"ok"`.
#
# You may use the functions above. `jsonschema.validate` raises `jsonschema.ValidationError`.
# *About 9 lines.*


# %% tags=["exercise"]
def classify_input(raw, stop_reason, schema):
    ### BEGIN SOLUTION
    if stop_reason != "tool_use":
        return "cut"
    try:
        jsonschema.validate(parse_strictly(raw), schema)
    except ValueError:
        return "broken"
    except jsonschema.ValidationError:
        return "wrong shape"
    return "ok"
    ### END SOLUTION


# %% [markdown]
# ## Cut input: give it room
#
# We have refused to run the tool. What now? For a cut input it is tempting to **repair** it, by
# adding the quote and brackets that are missing. There are libraries that do it for you. The other
# way is to send the same request again, with a higher `max_tokens`.
#
# > **Predict.** Both will give valid JSON that fits the schema. How will they differ?

# %%
staged = model_writes(make_file, CHECKLIST, CHECKLIST)
(raw,) = read_reply(staged, cramped)[1].values()
repaired = json.loads(raw + '"]}')

_, raws, stop_reason = read_reply(staged, {**cramped, "max_tokens": 2 * cramped["max_tokens"]})
retried = safe_input(*raws.values(), stop_reason, make_file["input_schema"])

print("repaired:", repaired["lines_of_text"], "\nretried: ", retried["lines_of_text"])
assert repaired["lines_of_text"] != steps == retried["lines_of_text"]

# %% [markdown]
# Repair mends the punctuation, and cannot bring back what was never written. It turns a fault that
# you could see into one that you cannot. Repair for a preview if you like, but **never repair and
# run**. A retry costs one more request, and the cut reply stays out of the history.
#
# ## Broken input: tell the model
#
# More room will not cure `undefined`, and the same request may well bring the same mistake. But a
# model is good at correcting what it is shown. So answer the call, as you would for any tool that
# failed: a `tool_result` with `"is_error": True`. The API's documentation suggests this content:
#
# ```json
# {"INVALID_JSON": "the text that you received"}
# ```
#
# > **Predict.** That is easy to write with an f-string. Is the result JSON?

# %%
by_hand = f'{{"INVALID_JSON": "{BROKEN}"}}'
try:
    json.loads(by_hand)
except json.JSONDecodeError as error:
    print(f"{by_hand[:45]}…\n{error}")

assert json.loads(json.dumps({"INVALID_JSON": BROKEN})) == {"INVALID_JSON": BROKEN}

# %% [markdown]
# No: the text is full of quotes, so our complaint about broken JSON is broken JSON. Let `json.dumps`
# build it.
#
# There is a second trap. A result needs its call in the history just before it, and that call needs
# an `input`. The honest thing would seem to be the text that the model wrote.

# %%
call = {"type": "tool_use", "id": "toolu_1", "name": "save_article", "input": BROKEN}
result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "Invalid.", "is_error": True}
turns = [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
try:
    staged.messages.create(**{**request, "messages": request["messages"] + turns})
except anthropic.BadRequestError as error:
    print(error.status_code, error.api_message)


# %% [markdown]
# `input` must be an object, and a history with that call in it is refused for ever after. Store
# `{}`. The model will find its own text in your result.
#
# ### Exercise 2: report it
#
# Write `report_invalid(call_id, name, raw)`. It returns a list of the two messages to append to the
# history: the assistant's, holding the call, and the user's, holding an error result whose content
# is the `INVALID_JSON` object, as JSON text. The check sends them to a simulator. *About 4 lines.*


# %% tags=["exercise"]
def report_invalid(call_id, name, raw):
    ### BEGIN SOLUTION
    call = {"type": "tool_use", "id": call_id, "name": name, "input": {}}
    content = json.dumps({"INVALID_JSON": raw})
    result = {"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": True}
    return [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    ### END SOLUTION


# %% [markdown]
# ## Can I prevent it?
#
# In part. With `"strict": True` on a tool, the API constrains the model to your schema as it writes.
# Use it where you can. It takes only some schemas: every object needs `"additionalProperties": False`,
# as `make_file` has, and recursion, numeric bounds and string lengths are refused.
#
# > **Predict.** With a strict tool, and buffering on as well, can you drop the safe reader?

# %%
strict = request_for({**make_file, "strict": True}, eager=False, max_tokens=92)
_, raws, stop_reason = read_reply(model_writes(make_file, CHECKLIST), strict)
print(stop_reason, *raws.values())

assert stop_reason == "max_tokens" and "lines_of_text" not in str(raws)

# %% [markdown]
# No. `strict` governs what the model writes, and not whether it gets to finish. Here the unfinished
# list was never sent at all. A refusal can cut a call too, and on the newest models enforcement itself
# can fail, with the stop reason `schema_enforcement_failed`. Step 2 catches all three.
#
# ## The guarded loop
#
# Now put it together. First the tool itself, and a function that answers one call. It returns a
# result whatever happens, and reaches the tool only through steps 3 and 4. The call's `input` stays
# the placeholder `{}` unless it passes both.

# %%
saved = []


def save_article(abstract, meta, **others):
    saved.append(abstract)
    return f"Saved, at {meta['word_count']} words."


FUNCTIONS = {"save_article": save_article}


def answer(call, raw, schemas):
    result = {"type": "tool_result", "tool_use_id": call["id"], "is_error": True}
    try:
        value = parse_strictly(raw)
    except ValueError:
        return {**result, "content": json.dumps({"INVALID_JSON": raw})}
    try:
        jsonschema.validate(value, schemas[call["name"]])
        call["input"] = value
        output = FUNCTIONS[call["name"]](**value)
        return {**result, "content": json.dumps(output), "is_error": False}
    except jsonschema.ValidationError as error:
        return {**result, "content": f"Not run. {error.json_path}: {error.message}"}
    except Exception as error:  # an unknown tool, or one that failed
        return {**result, "content": f"{type(error).__name__}: {error}"}


# %% [markdown]
# The loop is that of lesson 03, with steps 1 and 2 at its head. Its `fine_grained` is our own
# shorthand. You may see it passed to the SDK in other people's examples, but `create()` and
# `stream()` have no such argument: it has to become `eager_input_streaming` on each tool.


# %%
def run_conversation(messages, tools, fine_grained=False, client=client, max_turns=6):
    schemas = {tool["name"]: tool["input_schema"] for tool in tools}
    tools = [{**tool, "eager_input_streaming": fine_grained} for tool in tools]
    request = {"model": MODEL, "max_tokens": 2000, "thinking": {"type": "disabled"}, "tools": tools}
    for _ in range(max_turns):
        blocks, raws, stop_reason = read_reply(client, {**request, "messages": messages})
        if stop_reason == "end_turn":
            messages += [{"role": "assistant", "content": blocks}] if blocks else []
            return
        if stop_reason != "tool_use" or not raws:
            raise RuntimeError(f"Nothing was run: the stop reason is {stop_reason}.")
        results = [answer(b, raws[b["id"]], schemas) for b in blocks if b["type"] == "tool_use"]
        messages += [{"role": "assistant", "content": blocks}, {"role": "user", "content": results}]
    raise RuntimeError(f"Not finished after {max_turns} turns.")


def show(messages):
    for message in messages[1:]:
        for block in message["content"]:
            kind = "ERROR" if block.get("is_error") else block["type"]
            said = block.get("text") or block.get("content") or block.get("input")
            print(f"{message['role']:10}{kind:12}{str(said)[:90]}{'…' * (len(str(said)) > 90)}")


# %% [markdown]
# This run uses the lesson's own `client`. On the simulator, the script has the model write
# `undefined` at its first try. Live, it will most likely get the call right at once; add
# `client=model_writes(save_article_schema, BROKEN, GOOD)` to stage the slip.
#
# > **Predict.** The model makes two calls. How many articles are saved?

# %%
TOAST = "Invent a very short study of why toast lands butter side down, and save it with a review."
saved.clear()
messages = [{"role": "user", "content": TOAST}]

run_conversation(messages, tools=[save_article_schema], fine_grained=True)

show(messages)
print("Articles saved:", len(saved))

# %% [markdown]
# One. The broken call was stored as `{}` and answered with an error, the model corrected itself, and
# the tool never saw the bad input. The same loop copes with buffering, where the same slip arrives as
# a wrong shape. This one is staged on every back end.

# %%
saved.clear()
messages = [{"role": "user", "content": TOAST}]
staged = model_writes(save_article_schema, BROKEN, GOOD)

run_conversation(messages, tools=[save_article_schema], fine_grained=False, client=staged)

show(messages)
assert len(saved) == 1 and messages[2]["content"][0]["is_error"]


# %% [markdown]
# ### Exercise 3: both cures in one loop
#
# Our loop gives up when a reply is cut. Write one that does not. `get_one_call(client, request,
# function)` is for a request with one tool, whose replies hold one call, perhaps after some text.
#
# - When the call is safe, run `function(**value)`, once. Return what it returns, and if it raises,
#   let the exception out.
# - When it is broken or has the wrong shape, add the reply and an error result, and ask again.
# - At `max_tokens`, add nothing, and ask again with twice the room.
# - At any other stop reason, or after four requests without a safe call, raise `RuntimeError`.
#
# Use `read_reply` and `safe_input`. The schema is `request["tools"][0]["input_schema"]`.
# *About 20 lines.*


# %% tags=["exercise"]
def get_one_call(client, request, function):
    ### BEGIN SOLUTION
    request = {**request, "messages": list(request["messages"])}
    for _ in range(4):
        blocks, raws, stop_reason = read_reply(client, request)
        if stop_reason == "max_tokens":
            request["max_tokens"] *= 2
            continue
        if stop_reason != "tool_use":
            raise RuntimeError(f"The stop reason is {stop_reason}.")
        ((call_id, raw),) = raws.items()
        try:
            value = safe_input(raw, stop_reason, request["tools"][0]["input_schema"])
        except ValueError:
            content = json.dumps({"INVALID_JSON": raw})
        except jsonschema.ValidationError as error:
            content = f"Not run. {error.json_path}: {error.message}"
        else:
            return function(**value)
        result = {"type": "tool_result", "tool_use_id": call_id, "content": content}
        request["messages"].append({"role": "assistant", "content": blocks})
        request["messages"].append({"role": "user", "content": [{**result, "is_error": True}]})
    raise RuntimeError("No safe call in four requests.")
    ### END SOLUTION


# %% [markdown]
# ## And the live preview?
#
# We wanted fine-grained streaming so that someone could watch, and our reader says nothing until the
# end. Showing is not running, so a preview may use unfinished input. `msglab.Scanner` reads fragments
# as they come. `feed` returns the values that a fragment completed, each with its path, and
# `open_string` is the string still being written, which the SDK's `snapshot` leaves out. At a fault
# it does not raise: it sets `fault`, and reads no further.

# %%
scanner = msglab.Scanner()
for fragment in ['{"abstract": "Toa', "st fal", 'ls.", "meta": {"word_', 'count": undefined']:
    done = {field.path: field.value for field in scanner.feed(fragment)}
    print(f"{fragment!r:26} open: {scanner.open_string!r:12} done: {done}")
print(scanner.fault)


# %% [markdown]
# `msglab.run_conversation` is the loop that you have just built, with more room after a cut, the
# retries of [lesson 09](09_when_things_fail.ipynb) and a scanner for each call. It hands every
# fragment to `on_update`. `update.attempt` counts the requests from 0, and when it changes, a
# preview should start afresh.


# %%
def preview(update):
    for field in update.fields:
        if not isinstance(field.value, dict):
            print(f"attempt {update.attempt}: {field.path[-1]} = {field.value!r}")


conversation = msglab.run_conversation(
    [{"role": "user", "content": TOAST}],
    tools=[save_article_schema],
    functions=FUNCTIONS,
    fine_grained=True,
    client=model_writes(save_article_schema, BROKEN, GOOD),
    on_update=preview,
)
print(conversation.text)

assert [trace.tool_inputs[0].status for trace in conversation.traces[:2]] == ["invalid", "complete"]

# %% [markdown]
# The abstract was shown twice and saved once. The first time, it was a finished value inside a call
# that turned out to be broken. That is why a preview must **only show**, and never act. You will
# build one in the [capstone](10_capstone.ipynb).
#
# ## Recap
#
# - A slip arrives as broken JSON when fine-grained, and as a wrong shape when buffered.
# - `messages.stream()` raises a plain `ValueError` from the loop for broken input, and silently
#   accepts input that is cut or has a tail.
# - The safe order is **raw events, stop reason, strict parse, schema, run**.
# - Cut input needs more room. Broken input needs an `is_error` result, built by `json.dumps`, with
#   `{}` as the call's input. Never repair and run.
# - `strict` prevents slips, but not cuts.
