# /// lesson
# title = "Batches"
# question = "What do I gain if I can wait?"
# minutes = 35
# marks = "Submit 8, read and join 20, retries 32"
# mistakes = "Joining by position; trusting `succeeded` without the stop reason; resubmitting a bad request"
# ///

# %% [markdown]
# The press of the last lesson is reissuing its old books, and ten thousand passages need putting
# into house style. Nobody is watching a screen, and tomorrow will do. For work like that the API has
# an offer: hand over all the requests at once, wait, and pay **half**. You take it. The job ends,
# you paste the answers beside the passages, and the sentence about flour has turned into one about
# boats. **Which answer belongs to which request, and which are not answers at all?**
#
# By the end you will be able to:
#
# - submit a batch, wait for it, and pick it up again after a restart;
# - join the results to their requests, and tell the finished ones from the rest;
# - send again only what is worth sending again.
#
# *About 35 minutes. It uses the stop reasons of [lesson 02](02_stop_reason.ipynb) and the cache
# marker of [lesson 07](07_prompt_caching.ipynb). Live, one cell waits for up to eight minutes.*

# %%
import anthropic
import pandas as pd
from IPython.display import display

import msglab
from msglab import MODEL, views

client = msglab.connect()
print(msglab.describe(client))

# %% [markdown]
# ## When waiting is fine
#
# | | One request at a time | A batch |
# |---|---|---|
# | The answer comes | in seconds | usually within an hour; after 24 hours the API gives up |
# | Price | full | half, for input and for output |
# | Streaming | yes | no |
# | Size | one request | up to 100,000 requests, or 256 MB |
# | Suits | a person waiting, or a tool loop | labelling, evaluations, a backlog |
#
# The requests of a batch know nothing of one another, and each gets one reply. A tool loop would
# need a new batch, and a new wait, for every round trip.
#
# Eight passages will stand in for the ten thousand, filed by page. Like any real export, this one
# has a blank in it, and one passage much longer than the rest. We will pretend not to have noticed.

# %%
passages = {
    "p12": "The harbor froze on March 3rd, 1963.",
    "p19": "We counted 7 Herring Gulls.",
    "p23": "Add 250g of flour & a tsp of salt.",
    "p31": "",
    "p44": "The ferry leaves at 12 pm sharp!",
    "p58": "Each Spring the boats were hauled up the shingle, scraped, dried, and tarred, and the "
    "whole village organized itself around the work. Children carried the brushes, their parents "
    "turned the hulls, and those too old for either sat along the wall and explained how much "
    "better it had all been done when they were young, and how much thicker the tar had been.",
    "p67": "About 40% of the nets were gray.",
    "p80": "Boats were cheap in the 1950's.",
}

# %% [markdown]
# ## Submit
#
# Each request of a batch has two parts. `params` is just what you would pass to `messages.create`.
# `custom_id` is a label of your choosing, which comes back with the result.
#
# All of ours begin with the handbook, so we mark it for the cache. A batch may well take more than
# five minutes, which makes the one-hour lifetime the better bet.

# %%
HANDBOOK = (msglab.DATA / "documents" / "handbook.md").read_text(encoding="utf-8")
TASK = "Put the user's passage into house style. Reply with the corrected passage alone."
marker = {"type": "ephemeral", "ttl": "1h"}
system = [{"type": "text", "text": f"{HANDBOOK}\n{TASK}", "cache_control": marker}]


def params_for(passage):
    params = {"model": MODEL, "max_tokens": 40, "thinking": {"type": "disabled"}}
    return {**params, "system": system, "messages": [{"role": "user", "content": passage}]}


requests = [{"custom_id": page, "params": params_for(text)} for page, text in passages.items()]

# %% [markdown]
# A batch lives on the server, and goes on working if you close your laptop. Its id is all that you
# need to find it again, so **save the id before you do anything else**. Each run of the next cell
# submits, and live pays for, a new batch. To go back to an earlier one, paste its id into `RESUME`.
# (The simulator forgets its batches when the kernel stops.)
#
# > **Predict.** Sent alone, the blank passage would get a 400. Will it sink the whole batch?

# %%
RESUME = ""  # the id of a batch that you have already submitted

batch_id = RESUME or client.messages.batches.create(requests=requests).id
print(batch_id)

batch = client.messages.batches.retrieve(batch_id)
print(batch.processing_status, batch.request_counts.to_dict())

assert sum(batch.request_counts.to_dict().values()) == len(requests)

# %% [markdown]
# All eight were accepted. The API looks inside `params` only when it comes to run them, so a mistake
# there may take hours to surface. Try one request with `messages.create` before you submit ten
# thousand like it.
#
# The labels, though, are checked at the door, and one bad label does sink the batch. A `custom_id`
# must be unique, and made of 1 to 64 ASCII letters, digits, `_` or `-`. We provoke both refusals on
# a simulator of our own. (The rules are documented; the wording here is ours.)

# %%
quick = msglab.Simulator(realtime=False).client()
for labels in (["chapter 1/salt.md"], ["p12", "p12"]):
    labelled = [{"custom_id": label, "params": params_for("Hello.")} for label in labels]
    try:
        quick.messages.batches.create(requests=labelled)
    except anthropic.BadRequestError as error:
        print(error.status_code, error.api_message)


# %% [markdown]
# ### Exercise 1: labels for anything
#
# Real names are seldom as tidy as `p12`. Write `label_requests(jobs)`. It takes a dict from a name,
# which may be any string at all, to that job's `params`. It returns a pair: a list of requests that
# the API will accept, and a dict from each `custom_id` back to its name. *About 3 lines.*


# %% tags=["exercise"]
def label_requests(jobs):
    ### BEGIN SOLUTION
    names = {f"job-{n}": name for n, name in enumerate(jobs)}
    requests = [{"custom_id": label, "params": jobs[name]} for label, name in names.items()]
    return requests, names
    ### END SOLUTION


# %% [markdown]
# ## Wait
#
# You learn that a batch has ended by asking, again and again. A good polling loop says what it
# sees, asks less often as time passes, and has a limit. This one keeps time with
# `msglab.clock(client)`, as in lesson 04; in a program of your own, use `time.monotonic` and
# `time.sleep`.


# %%
def wait_for(client, batch_id, patience=480):
    clock = msglab.clock(client)
    start, pause = clock.now(), 1
    while True:
        batch = client.messages.batches.retrieve(batch_id, timeout=20)
        elapsed, left = clock.now() - start, batch.request_counts.processing
        print(f"{elapsed:4.0f} s  {batch.processing_status:12} {left} processing")
        if batch.processing_status == "ended" or elapsed >= patience:
            return batch
        clock.sleep(min(pause, patience - elapsed))
        pause = min(2 * pause, 30)


# %% [markdown]
# On the simulator a batch takes six seconds, which ours has probably had while you were reading. To
# watch one from its start, run the submitting cell again and then, at once, this one. Live, you may
# interrupt the wait whenever you like: that stops your loop, and not the batch.
#
# > **Predict.** The requests finish one by one. Will the number still processing count down?

# %%
batch = wait_for(client, batch_id)
print(batch.request_counts.to_dict())

assert batch.request_counts.processing in (0, len(requests)), "all or none"


# %% [markdown]
# Eight, until it is none. **Every request counts as `processing` until the whole batch has ended**,
# so these counts cannot drive a progress bar, and there are no early results to peek at. Note also
# that the last state is `ended`, and not "succeeded". A batch in which every request failed ends in
# just the same way.
#
# ## Read
#
# `batches.results` streams the results, as an iterator that can be read only once. Ours are few, so
# we keep them in a list. You can fetch them again for 29 days.
#
# A live batch may need longer than our eight minutes. If so, the cells that need its results will
# say that, and show nothing. Carry on with the rest, and run them again later.


# %%
def results_of(client, batch_id):
    if client.messages.batches.retrieve(batch_id).processing_status != "ended":
        print(f"{batch_id} has not ended yet. Run this cell again later, or RESUME from that id.")
        return []
    return list(client.messages.batches.results(batch_id))


def text_of(message):
    return "".join(block.text for block in message.content if block.type == "text")


# %% [markdown]
# Eight passages went in, and eight results came out. The obvious thing is to take the text of each.

# %%
try:
    answers = [text_of(entry.result.message) for entry in results_of(client, batch_id)]
except AttributeError as error:
    print("AttributeError:", error)

# %% [markdown]
# There is our blank passage. It failed **alone**, and its result has no `message`. That is soon
# patched: put a dash where there is no message, and lay the answers beside the passages.
#
# > **Predict.** The next cell raises no error. Is its table right?

# %%
if results := results_of(client, batch_id):
    answers = [text_of(e.result.message) if e.result.type == "succeeded" else "-" for e in results]
    display(pd.DataFrame({"passage": passages.values(), "corrected": answers}))

# %% [markdown]
# Every answer is a good sentence, the columns are of one length, and most rows are wrong. With
# labels such as "yes" and "no" in place of sentences, you would never have noticed.
#
# **Results come in any order.** The simulator always shuffles them. A small live batch may happen to
# come back in order, which is worse, since then the bug passes your test and waits for the big job.
# The only link between a result and its request is the `custom_id`.
#
# While we join them properly, we will also record how each one turned out. A result has one of four
# types:
#
# | `result.type` | It holds | Billed? |
# |---|---|---|
# | `succeeded` | `result.message`, an ordinary reply | yes |
# | `errored` | `result.error`, a whole error body, so the kind is `result.error.error.type` | no |
# | `expired` | nothing: the 24 hours ran out before its turn came | no |
# | `canceled` | nothing: you cancelled the batch before its turn came | no |


# %%
def outcomes(results):
    rows = {}
    for entry in results:
        result, why, text = entry.result, "", ""
        if result.type == "succeeded":
            why, text = result.message.stop_reason, text_of(result.message)
        elif result.type == "errored":
            why = result.error.error.type
        rows[entry.custom_id] = {"type": result.type, "why": why, "corrected": text}
    return pd.DataFrame({"passage": passages}).join(pd.DataFrame(rows).T, how="inner")


# %% [markdown]
# pandas joins on the index, which is the `custom_id` on both sides.
#
# > **Predict.** Seven requests succeeded. How many corrections can go to the printer?

# %%
if results := results_of(client, batch_id):
    table = outcomes(results)
    display(table)
    print("p58 ends: …" + table.loc["p58", "corrected"][-40:])
    assert list(table.index) == list(passages) and table.loc["p31", "type"] == "errored"

# %% [markdown]
# Six. Look at the `why` of `p58`: the long passage ran into our `max_tokens` of 40, and its
# correction stops in mid-sentence. **`succeeded` means only that there is a message.** All of
# lesson 02 still applies to it, so look at its `stop_reason` before you use it.
#
# ### Exercise 2: join the results
#
# Write `join_results(ids, results)`, with no pandas. `ids` lists the `custom_id`s in the order in
# which you sent them, and `results` is what `batches.results` returns. Return a list, in the order
# of `ids`, with the text of each reply that reached `end_turn`, and `None` for each of the others.
# Replies may begin with a thinking block. *About 6 lines.*


# %% tags=["exercise"]
def join_results(ids, results):
    ### BEGIN SOLUTION
    texts = {}
    for entry in results:
        result = entry.result
        if result.type == "succeeded" and result.message.stop_reason == "end_turn":
            texts[entry.custom_id] = text_of(result.message)
    return [texts.get(label) for label in ids]
    ### END SOLUTION


# %% [markdown]
# ## What it cost
#
# Each message has its `usage`, whose `service_tier` says `batch`; `msglab.cost` sees that, and halves
# the price. The chart takes the tokens of our replies and prices them four ways. The last bar is
# the way that we sent them.
#
# > **Predict.** Our requests are nearly all handbook. Which saves more here, the cache alone or the
# > batch alone?

# %%
if results := results_of(client, batch_id):
    replies = [entry.result.message for entry in results if entry.result.type == "succeeded"]
    assert all(reply.usage.service_tier == "batch" for reply in replies)
    display(views.batch_cost_chart(replies))

# %% [markdown]
# On the simulator the cache alone beats the batch alone, and with no waiting. Our input is long
# and shared, and our output short. The cache does nothing for output or for input that differs,
# while a batch halves everything. Best of all, **the two discounts multiply**.
#
# The batch's half holds at any size, but do not scale the cached bars up.
# The simulator lets one request write and all the others read. In
# a real batch the requests run side by side, so hits are not promised, and each miss pays for a
# write. On the other hand, a real job of ten thousand has far more readers to share each write than
# our handful has. Try a sample, and read its `usage`.
#
# ## A bad day
#
# Now for the failures that you cannot order from the real API. This simulator would need 32 hours
# for our eight requests, and is overloaded when it comes to the first. We wind its clock on by a day.
#
# > **Predict.** At 24 hours the batch is not finished. Do we lose all of it, or only a part?

# %%
slow = msglab.Simulator(seed=6, realtime=False, batch_seconds=32 * 3600)
slow.queue({"fault": "overloaded"})
late = slow.client().messages.batches.create(requests=requests)
slow.advance(24 * 3600)
bad_day = outcomes(results_of(slow.client(), late.id))

assert set(bad_day["type"]) == {"succeeded", "errored", "expired"}
bad_day

# %% [markdown]
# Only a part. What was done in time is kept, and two requests expired. Nothing retries them for
# you: the SDK's retries cover the call that submits a batch, and not the requests inside it.
#
# Submitting the whole batch again would pay twice for the three good rows. So pick out the five
# others, and send them to a simulator that is having a better day.
#
# > **Predict.** How many of the five will be finished this time?


# %%
def run_on_a_good_day(requests):
    sim = msglab.Simulator(realtime=False)
    batch = sim.client().messages.batches.create(requests=requests)
    sim.advance(60)
    return outcomes(results_of(sim.client(), batch.id))


unfinished = set(bad_day.index[bad_day["why"] != "end_turn"])
second = run_on_a_good_day([request for request in requests if request["custom_id"] in unfinished])

assert (len(second), sum(second["why"] == "end_turn")) == (5, 3), "true of our eight passages"
second

# %% [markdown]
# Three. The other two failed exactly as before, and we paid again for a piece of `p58`. A loop that
# resubmits "until everything succeeds" would never stop. Ask of each failure whether **time** will
# cure it, or only a **change**:
#
# | Outcome | What to do |
# |---|---|
# | `expired`, `canceled` | Send it again as it is. |
# | `errored`, by the server: `overloaded_error`, `api_error` | Send it again as it is. |
# | `errored`, with `invalid_request_error` | Set it aside for a person to mend. |
# | `succeeded`, but stopped at `max_tokens` | Send it again with more room. |
#
# The blank is for an editor to look into. The long passage needs only room, and since it keeps its
# `custom_id`, its new row takes the place of the old.

# %%
roomy = {"custom_id": "p58", "params": {**params_for(passages["p58"]), "max_tokens": 400}}
final = run_on_a_good_day([roomy]).combine_first(second).combine_first(bad_day)

assert list(final.index[final["why"] != "end_turn"]) == ["p31"], "true of our eight passages"
final


# %% [markdown]
# ### Exercise 3: build the retry batch
#
# Write `retry_batch(requests, results)`, which follows the table above. It takes the requests of a
# batch and what `batches.results` returned for them, and returns a list of the requests to send
# again, in any order. "More room" is twice the `max_tokens`. Keep each `custom_id`, and leave the
# original requests as they were. *About 12 lines.*


# %% tags=["exercise"]
def retry_batch(requests, results):
    ### BEGIN SOLUTION
    by_id = {entry.custom_id: entry.result for entry in results}
    again = []
    for request in requests:
        result, params = by_id[request["custom_id"]], request["params"]
        if result.type == "succeeded":
            if result.message.stop_reason == "max_tokens":
                roomy = {**params, "max_tokens": 2 * params["max_tokens"]}
                again.append({**request, "params": roomy})
        elif result.type != "errored" or result.error.error.type != "invalid_request_error":
            again.append(request)
    return again
    ### END SOLUTION


# %% [markdown]
# ## Housekeeping
#
# Three more calls complete the set. We try them on simulators of their own, so that no real batch of
# yours is touched.
#
# `list` is how you find a batch whose id you have lost. It gives one page, newest first, and
# `after_id` asks for the next. Loop over a page, and the SDK fetches the later ones for you: `limit`
# is the size of a page, and not of the loop.

# %%
batches = msglab.Simulator(realtime=False).client().messages.batches
made = [batches.create(requests=requests).id for _ in range(5)]

page = batches.list(limit=2)
following = batches.list(limit=2, after_id=page.last_id)
print(f"{len(page.data)} on the first page, has_more={page.has_more}, {len(list(page))} in a loop")

assert [item.id for item in page.data + following.data] == made[::-1][:4]

# %% [markdown]
# `cancel` stops a batch, though not at once, and `delete` removes one that has ended, results and
# all.
#
# > **Predict.** We cancel halfway through. Is there anything to read, or to pay for?

# %%
sim = msglab.Simulator(realtime=False)
batches = sim.client().messages.batches
doomed = batches.create(requests=requests[:3] + requests[4:])  # without the blank
sim.advance(3)
batches.cancel(doomed.id)

tally = wait_for(sim.client(), doomed.id).request_counts
print(tally.succeeded, "succeeded,", tally.canceled, "canceled;", batches.delete(doomed.id).type)
assert tally.succeeded and tally.canceled and not batches.list().data

# %% [markdown]
# The batch passes through `canceling` to `ended`. Cancelling is no refund: what had already run is
# billed, and can be read until you delete it.
#
# ## Recap
#
# - A batch costs half, and may take up to a day. The discount multiplies with the cache's.
# - Submit, **save the id**, and poll with a limit. The counts stand still until the batch has ended.
# - Results come in any order. Join on `custom_id`, and never by position.
# - Each request succeeds, errs, expires or is cancelled alone. A success still has a `stop_reason`.
# - Send again only what time will cure, give more room to what was cut short, and set bad requests
#   aside.
