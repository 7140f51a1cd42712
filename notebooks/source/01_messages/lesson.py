# /// lesson
# title = "Messages"
# question = "Why has it forgotten what I just said?"
# minutes = 30
# marks = "Blocks 7, state and system 14, cost 20, a 400 at 25"
# mistakes = "`content[0].text`; sending only the new message; storing the text and not the whole reply"
# ///

# %% [markdown]
# You tell Claude that your lemon tree is called Pip, and it gives you good advice about Pip. A
# second later, with the same client, you ask what the tree is called. It has no idea. The chat
# apps remember well enough, and this is the same model. **So where does a conversation live?**
#
# By the end you will be able to:
#
# - build a request, and read any reply without tripping on its blocks;
# - hold a conversation, and say what each turn of it costs;
# - read a 400, and find its cause.
#
# *About 30 minutes. It needs only [lesson 00](00_start_here.ipynb).*

# %%
import anthropic

import msglab
from msglab import MODEL, views

client = msglab.connect()
print(msglab.describe(client))

# %% [markdown]
# ## A request and its reply
#
# Every request needs three things: a `model`, a limit on the length of the reply, and a list of
# `messages`. A message is a dict with a `role` and some `content`. The limit is counted in
# **tokens**, the pieces of a few characters in which a model reads and writes.

# %%
opening = {
    "role": "user",
    "content": "I have a lemon tree called Pip. In one sentence, how often should I water it?",
}
reply = client.messages.create(model=MODEL, max_tokens=1000, messages=[opening])
print(reply.role, [block.type for block in reply.content])

assert reply.role == "assistant" and isinstance(reply.content, list)

# %% [markdown]
# The reply is a message too, in the role `assistant`. But its `content` is no string. It is a list
# of **blocks**, each with a `type`. (The string that we sent is short for a list of one `text`
# block.) A great deal of example code takes the answer from the first block, so let us try that.
# Live, the blocks vary from run to run, so this cell asks a simulator.
#
# > **Predict.** What does `content[0].text` give?

# %%
quick = msglab.Simulator(realtime=False).client()
thoughtful = quick.messages.create(model=MODEL, max_tokens=1000, messages=[opening])
try:
    print(thoughtful.content[0].text)
except AttributeError as error:
    print("AttributeError:", error)

views.conversation_blocks([opening, thoughtful])


# %% [markdown]
# This model may **think** before it answers, and the thinking comes first, as a block of its own.
# By default you do not get its words, only a `signature` by which the API will know it again.
# Whether there is such a block can change from one reply to the next, so code that counts on a
# position passes its tests and fails later. Go by `type`:


# %%
def show(reply):
    for block in reply.content:
        if block.type == "text":
            print(block.text)


show(reply)


# %% [markdown]
# ### Exercise 1: the text of any reply
#
# Write `reply_text(reply)`, which returns all the text of a reply as one string. There may be
# blocks of other types anywhere. There may be several `text` blocks, which can divide in the middle
# of a sentence, so put nothing between them. There may be none, and then the text is `""`.
# *About 1 line.*


# %% tags=["exercise"]
def reply_text(reply):
    ### BEGIN SOLUTION
    return "".join(block.text for block in reply.content if block.type == "text")
    ### END SOLUTION


# %% [markdown]
# ## The API remembers nothing
#
# From here on, `settings` holds the arguments that do not change.
#
# > **Predict.** This client has just been told about Pip. Does it know the name?

# %%
settings = {"model": MODEL, "max_tokens": 1000}
which = {"role": "user", "content": "What is my lemon tree called?"}

show(client.messages.create(**settings, messages=[which]))

# %% [markdown]
# Neither the client nor the API keeps any state. The model sees what is in this request, and
# nothing else. **A conversation is a list that you keep**, and you send all of it every time.
# `reply.to_param()` turns a reply into a message for that list, with all of its blocks.

# %%
history = [opening, reply.to_param(), which]
remembered = client.messages.create(**settings, messages=history)

views.conversation_blocks([*history, remembered])

# %% [markdown]
# That is all the memory there is. It follows that the API cannot tell whether the words in an
# `assistant` message were ever the model's. You may write both sides, which is a good way to show
# it an example of the answer that you want.
#
# The roles usually take turns. You may have read that they must.
#
# > **Predict.** Your user sends two messages before you have answered the first. Is that an error?

# %%
twice = [{"role": "user", "content": "I have named my lemon tree Pip."}, which]
answer = client.messages.create(**settings, messages=twice)

views.conversation_blocks([*twice, answer])

# %% [markdown]
# It is not. Messages in a row with the same role are **merged** into one turn, and get one reply.
# That is handy, and it also hides a bug: if you forget to append the replies, nothing fails. The
# model just sees a heap of questions that it never answered.
#
# ## Standing instructions
#
# Who the model should be, and how it should answer, goes in the **system prompt**. That is a
# parameter, beside `messages`. It is not remembered either, so send it with every request.

# %%
CAPTAIN = "You are a ship's captain who has retired to a garden. Answer in one sentence."
salty = client.messages.create(**settings, system=CAPTAIN, messages=[opening])

views.conversation_blocks([opening, salty], system=CAPTAIN)

# %% [markdown]
# ## What it costs
#
# You pay by the token, and each reply has the bill in its `usage`. `input_tokens` is all that you
# sent. `output_tokens` is all that the model wrote, including the thinking that you never saw.
# `msglab.cost` turns these into US dollars, from a dated table of prices: the API itself gives none.

# %%
usage = reply.usage
print(usage.input_tokens, "tokens in,", usage.output_tokens, "out")
for model in (MODEL, "claude-sonnet-5-6", "claude-opus-5-6"):
    print(f"{model:18} USD {1000 * msglab.cost(usage, model):.2f} for a thousand such replies")

# %% [markdown]
# The choice of model matters most. After that comes output, which on each of these costs five times
# as much a token as input. You cannot know the output in advance, but you can ask for the size of
# the input. `count_tokens` is free, and takes the same arguments except for `max_tokens`.

# %%
alone = client.messages.count_tokens(model=MODEL, messages=[which]).input_tokens
in_context = client.messages.count_tokens(model=MODEL, messages=history).input_tokens
print(f"The question alone: {alone}. With its history: {in_context}.")
print("Billed when we sent it:", remembered.usage.input_tokens)

assert alone < in_context

# %% [markdown]
# Live, the count is an estimate and can differ a little from the bill. Either way, the history cost
# more than the question did. See where that leads, in a chat of six short turns.
#
# > **Predict.** The questions are all about the same length. Will the sixth request have about as
# > many input tokens as the first, twice as many, or more than six times as many?

# %%
QUESTIONS = [
    "How much light does a lemon tree need?",
    "Why are its leaves turning yellow?",
    "What should I feed it, and when?",
    "Can it spend the summer outside?",
    "When does it need a bigger pot?",
    "Will it ever give me a lemon?",
]

# %%
messages, replies = [], []
for words in QUESTIONS:
    messages.append({"role": "user", "content": words})
    replies.append(client.messages.create(**settings, system="Be brief.", messages=messages))
    messages.append(replies[-1].to_param())

sent = [r.usage.input_tokens for r in replies]
assert sent == sorted(sent), "each request holds all of the one before"
views.token_chart(replies)

# %% [markdown]
# Each bar is the one before it, plus the last reply and a new question. The bars grow in a
# straight line, and you pay for **all of them**, so the total grows with the square of the number
# of turns. If the chat went on at this rate:

# %%
step = (sent[-1] - sent[0]) / (len(sent) - 1)
for turns in (10, 100, 1000):
    total = sum(sent[0] + step * i for i in range(turns))
    print(f"{turns:5} turns: about {total:10,.0f} input tokens in all")

# %% [markdown]
# Ten times the turns, about a hundred times the input. There are two remedies:
# [lesson 03](03_tool_round_trips.ipynb) trims a history, and [lesson 07](07_prompt_caching.ipynb)
# makes the repeated part cheap.
#
# ## Reading a 400
#
# Some other APIs take the system prompt as the first message. Try that here, and the SDK raises
# `BadRequestError`, its name for HTTP status 400.

# %%
habit = [{"role": "system", "content": CAPTAIN}, opening]
try:
    client.messages.create(**settings, messages=habit)
except anthropic.BadRequestError as error:
    print(error.status_code, error.type)
    print(error.api_message)

# %% [markdown]
# A 400 says that the request itself is wrong, so **sending it again will not help**. The message
# often begins with a path into what you sent: `messages.0` is `messages[0]`. Read that for
# yourself, but let your code branch on the exception's class and its `type`, since the wording can
# change. (This model does take a `system` message later in a conversation, after a `user` one.)
#
# The API reports one fault at a time, and tells you what it saw, which is not always what you did.
# `msglab.check_request` takes the same arguments, as a dict, and tests them against the API's known
# rules without sending anything. It lists all that it finds, each with the likely cause.
#
# > **Predict.** This request has three faults. How many can you find?

# %%
request = {
    **settings,
    "temperature": 0.2,
    "messages": [
        opening,
        {"role": "assistant", "content": ""},
        which,
        {"role": "assistant", "content": "Your tree is called"},
    ],
}
msglab.check_request(request)

# %% [markdown]
# Two of them were once good advice, and you will still find them in older code. `temperature` has
# been removed: the SDK raises `TypeError` for it before the API can object. And current models will
# not finish a reply that you begin for them, which was called **prefill**. The empty message is the
# one that creeps up on you. Now and then a model ends its turn with no blocks at all. Store that
# reply, and you risk a 400 on every later request. (It is only a warning here, because the evidence
# on whether the API always refuses it is mixed.)
#
# One more rule, which only a server can check. A thinking block's signature is bound to all that
# came before it. Here, on a simulator, we change the system prompt in mid-conversation.

# %%
quick = msglab.Simulator(realtime=False).client()
try:
    quick.messages.create(
        **settings, system=CAPTAIN, messages=[opening, thoughtful.to_param(), which]
    )
except anthropic.BadRequestError as error:
    print(error.api_message)


# %% [markdown]
# So treat a history as **append-only**: store each reply as it came, and leave the system prompt
# and the earlier turns alone. (The real API enforces this for some models and accounts and not for
# others. Write as if it always did.)
#
# ### Exercise 2: a chat that remembers
#
# Write `chat_turn(client, history, words, system)`. It sends the history with `words` as a new
# `user` message, under that system prompt, and returns the reply. It also adds the new message and
# the whole reply to the list `history`, ready for the next turn. Two things can go wrong:
#
# - If the request raises, let the exception through and leave `history` as it was, so that the
#   caller can try again.
# - If the reply has no blocks, store the user's message and not the reply.
#
# *About 6 lines. You can use `settings`.*


# %% tags=["exercise"]
def chat_turn(client, history, words, system):
    ### BEGIN SOLUTION
    message = {"role": "user", "content": words}
    reply = client.messages.create(**settings, system=system, messages=[*history, message])
    history.append(message)
    if reply.content:
        history.append(reply.to_param())
    return reply
    ### END SOLUTION


# %% [markdown]
# ## Recap
#
# - A request is a `model`, `max_tokens` and a list of `messages`. `system` is a parameter.
# - A reply's `content` is a list of blocks. Choose them by `type`, never by position.
# - The API keeps no state. Append each whole reply to your own list, and send it all again.
#   Messages in a row with the same role are merged.
# - You pay for the whole history on every turn. `usage` has the bill, and `count_tokens` a forecast.
# - A 400 will not go away by itself. Follow its path, or ask `check_request`.
#
# We have trusted every reply so far to be finished. One field says whether it is.
