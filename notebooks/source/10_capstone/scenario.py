"""A scenario: replies for the desk's simulator, and what an assistant must make of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import anthropic

from msglab.checks import Answer, Case, Json, blocks_of, plain, text_of

from .desk import HANDBOOK, WORDS_OF_RESULT, Desk, Ran, Words, flawless, mentions

_ACCIDENTS = (AttributeError, LookupError, NameError, TypeError, UnicodeError)
_COMMON_MISTAKES = [
    (
        mentions("tool_result.content"),
        "A result's content is not text. Turn the function's value into text with `json.dumps`.",
    ),
    (
        mentions("cannot be empty if"),
        "An error result is empty. `str(error)` can be empty, and `repr(error)` never is.",
    ),
    (
        mentions("user messages must have non-empty"),
        "An empty `user` message was stored. A reply with no calls needs no message of results.",
    ),
    (
        mentions("must be non-empty"),
        "An empty text block was stored. The API can send one, but refuses to take one back.",
    ),
]


@dataclass
class Scenario:
    title: str
    lesson: str
    given: str
    replies: Sequence[Json]
    wanted: str
    rule: str
    runs: Sequence[Ran] | None = ()  # None where the calls are too many to be worth listing
    ends: str | type[BaseException] = "All done."  # the text returned, or what is raised
    errors: Sequence[int] = ()  # the calls that get an error result, counted from 1
    requests: int | None = None  # by default, one for each of `replies`
    also: Callable[[Desk], str] = lambda desk: ""  # a complaint of its own
    speed: float = 100
    handbook: str = HANDBOOK
    questions: Sequence[str] = ("Please see to my files.",)  # each opens a new conversation
    mistakes: Sequence[tuple[Any, str]] = ()

    def case(self, adapt: Callable[[Answer], Answer] | None = None) -> Case:
        """For the scorecard, or for one stage, which `adapt` builds into a whole assistant."""

        def run(answer: Answer) -> Words:
            desk = Desk(self.replies, self.speed)
            for question in self.questions:
                desk.ask(adapt(answer) if adapt else answer, question, self.handbook)
            return Words(self._complaint(desk))

        mistakes = [*self.mistakes, *_COMMON_MISTAKES]
        lesson = "" if adapt else self.lesson
        return Case(self.title, self.given, run, flawless(self.wanted), self.rule, mistakes, lesson)

    @property
    def _gives_up(self) -> bool:
        return not isinstance(self.ends, str)

    def _complaint(self, desk: Desk) -> str:
        """The gravest one. Each test may rely on those before it, as it runs only if they pass."""
        complaints = chain(self._of_the_run(desk), self._of_history(desk), self._of_results(desk))
        return next(complaints, "") or self.also(desk)

    def _of_the_run(self, desk: Desk) -> Iterator[str]:
        ending, sent = desk.ending, len(desk.sim.requests)
        has_raised = isinstance(ending, BaseException)
        ended = f"raised {ending!r}" if has_raised else f"returned {ending!r}"
        if isinstance(ending, _ACCIDENTS):
            yield f"it crashed with {type(ending).__name__}: {ending}"
        if not sent:
            yield f"it sent no request through `client`, and {ended}"
        if isinstance(ending, anthropic.BadRequestError):
            yield f"the API refused a request: {ending.api_message}"
        if self._gives_up and not has_raised:
            yield f"it {ended}, as though the reply had finished"
        ran = [_spelt(each) for each in desk.ran]
        if self.runs is not None and sorted(ran) != sorted(map(_spelt, self.runs)):
            yield f"it ran {', '.join(ran) or 'no tool'}, and {ended}"
        if not self._ends_well(ending):
            yield f"after request {sent}, it {ended}"
        wanted = self.requests or len(self.replies)
        if sent != wanted:
            yield f"the number of requests was {sent}, and should be {wanted}"

    def _ends_well(self, ending: object) -> bool:
        return ending == self.ends if isinstance(self.ends, str) else isinstance(ending, self.ends)

    def _of_history(self, desk: Desk) -> Iterator[str]:
        if refusal := desk.refusal():
            yield f"it left a history that cannot be sent on: {refusal}"
        messages = plain(desk.messages)
        if not messages or text_of(messages[0]["content"]) != desk.question["content"]:
            yield "the editor's question is missing from the start of `messages`"
        if not all(message["content"] for message in messages):
            yield "it stored a message with no content"
        last = messages[-1]
        said = _joined(last["content"]) if last["role"] == "assistant" else None
        if self._gives_up and said is not None:
            yield "it left an unfinished reply at the end of `messages`"
        if not self._gives_up and self.ends and said != self.ends:
            yield "the finished reply is not at the end of `messages`"

    def _of_results(self, desk: Desk) -> Iterator[str]:
        calls = desk.blocks("tool_use")
        results = {result["tool_use_id"]: result for result in desk.blocks("tool_result")}
        if len(results) < len(desk.ran):
            yield "a tool ran, and `messages` has no record of it"
        if len(calls) < max(self.errors, default=0):
            yield "a call and its error result are missing from `messages`"
        for number, call in enumerate(calls, 1):
            result, which = results[call["id"]], f"call {number}, to `{call['name']}`,"
            if number in self.errors:
                if not result.get("is_error"):
                    yield f"the result of {which} is not marked with `is_error`"
            elif result.get("is_error"):
                yield f"{which} got an error result: {text_of(result.get('content'))[:80]}"
            elif WORDS_OF_RESULT[call["name"]] not in text_of(result.get("content")):
                yield f"the result of {which} does not hold what the function returned"


def _joined(content: str | list[Json]) -> str:
    return "".join(block["text"] for block in blocks_of(content) if block["type"] == "text")


def _spelt(ran: Ran) -> str:
    name, arguments = ran
    pairs = [f"{key}={value!r}"[:60] for key, value in sorted(arguments.items())]
    return f"`{name}({', '.join(pairs)})`"
