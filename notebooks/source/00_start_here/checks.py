"""Start here."""

from collections.abc import Iterator

from msglab.course.cases import Case, ask, calling, exercise, reply, simulator


@exercise
def total_tokens() -> Iterator[Case]:
    for title, words in (("a short reply", "Hello."), ("a longer reply", "Hello again. " * 20)):
        message = simulator(reply(words)).client().messages.create(**ask("Greet me, please."))
        sent, written = message.usage.input_tokens, message.usage.output_tokens
        yield Case(
            title,
            f"a reply whose `usage` has `input_tokens={sent}` and `output_tokens={written}`",
            calling(message),
            sent + written,
            "Add `reply.usage.input_tokens` and `reply.usage.output_tokens`.",
            [
                (None, "The function gave back `None`. Use `return`, and not `print`."),
                (written, "That is only what the model wrote. You pay for the input too."),
                (sent, "That is only what you sent. You pay for the output too."),
                (
                    TypeError,
                    "A reply is an object and not a dict: write `reply.usage`, with a dot.",
                ),
            ],
        )
