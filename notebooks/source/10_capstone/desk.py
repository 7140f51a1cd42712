"""The capstone's test bench: a desk of tools, and what can be seen of an assistant that uses it.

Nothing here looks at how an answer is written. It sees which tools ran, what was sent and shown,
how the call ended, and whether the API would take the history that is left.
"""

import copy
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import anthropic

from msglab.checks import Answer, Case, Expect, Json, blocks_of, plain, simulator, text_of, tool

# Long enough for any model to cache, whichever one the lesson has been given as MODEL.
HANDBOOK = "\n".join(f"Rule {n}: say it plainly, and say it once." for n in range(1, 451))
STORY = "\n".join(f'Day {n}. The tide came in, and the log says "calm".' for n in range(1, 51))
TOOLS = [
    tool("list_files"),
    tool("read_file", filename="string"),
    tool("save_file", filename="string", text="string"),
]
TOOLS[-1]["input_schema"]["properties"]["append"] = {"type": "boolean"}
_ACCIDENTS = (AttributeError, LookupError, NameError, TypeError, UnicodeError)
Ran = tuple[str, Json]


class Words(str):
    """What went wrong, which is empty if nothing did. A report shows it without quotation marks."""

    def __repr__(self) -> str:
        return str(self)


def flawless(wanted: str) -> Expect:
    """A case's `expected`, which accepts a run with nothing against it."""
    return Expect(wanted, lambda complaints: not complaints)


def mentions(words: str) -> Callable[[object], bool]:
    return lambda complaints: isinstance(complaints, Words) and words in complaints


class Desk:
    """One run: a simulator, three tools and a screen, each of which keeps a record."""

    def __init__(self, replies: Sequence[Json], speed: float = 100) -> None:
        self.sim = simulator(*replies, tokens_per_second=speed)
        self.client = self.sim.client()
        self.ran: list[Ran] = []
        self.shown: list[tuple[float, str]] = []
        self.messages: list[Any] = []
        self.ending: object = None  # what the assistant returned or raised

    def show(self, text: object) -> None:
        self.shown.append((self.sim.clock.now(), str(text)))

    def _function(self, name: str) -> Callable[..., object]:
        def run(**arguments: Any) -> object:
            self.ran.append((name, arguments))
            if arguments.get("filename") == "locked.md":
                raise PermissionError
            if arguments.get("filename") == "slow.md":
                raise KeyboardInterrupt("simulated")
            return [{"filename": "tide.md", "words": 3}] if name == "list_files" else "Done."

        return run

    def ask(self, assistant: Answer, question: str, interrupts: bool = False) -> None:
        self.messages = [{"role": "user", "content": question}]
        functions = {each["name"]: self._function(each["name"]) for each in TOOLS}
        try:
            self.ending = assistant(
                self.client, self.messages, copy.deepcopy(TOOLS), functions, HANDBOOK, self.show
            )
        except Exception as error:
            self.ending = error
        except KeyboardInterrupt as error:
            if not interrupts:  # then it is the learner's own
                raise
            self.ending = error

    def blocks(self, kind: str, messages: list[Any] | None = None) -> list[Json]:
        """The blocks of one type, in the history that was left or in another."""
        turns = plain(self.messages if messages is None else messages)
        return [b for turn in turns for b in blocks_of(turn["content"]) if b["type"] == kind]

    def refusal(self) -> str:
        """What the API would say if the user went on from the history that was left."""
        body = self.sim.requests[-1]
        try:
            _replay(body | {"messages": [*self.messages, {"role": "user", "content": "Go on."}]})
        except anthropic.APIStatusError as error:
            return str(error.api_message)
        except (TypeError, ValueError) as error:  # the SDK could not even encode it
            return f"{type(error).__name__}: {error}"
        return ""


def _replay(*bodies: Json) -> anthropic.types.Usage:
    """Send these to a simulator with no faults in store, and return the last one's usage."""
    client = simulator().client()
    brief: Json = {"max_tokens": 1, "stream": False}
    replies = [client.messages.create(**body | brief) for body in bodies]
    usage: anthropic.types.Usage = replies[-1].usage
    return usage


def cache_miss(first: Json, second: Json) -> str:
    if HANDBOOK[-40:] not in json.dumps(second):
        return "the handbook was not sent"
    usage = _replay(first, second)
    read, written = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens
    if read > len(HANDBOOK) / 5:
        return ""
    if not read and not written:
        return "nothing was written to the cache"
    return f"the second request read {read} tokens from the cache, and wrote {written} again"


def poor_preview(desk: Desk, at_least: int) -> str:
    """What is wrong with the preview of STORY, which should have had `at_least` early views."""
    times, texts = [t for t, _ in desk.shown], [text for _, text in desk.shown]
    early = {text for text in texts if text and text != STORY and STORY.startswith(text)}
    busiest = max((sum(start <= t < start + 0.999 for t in times) for start in times), default=0)
    if not texts:
        return "`show` was never called"
    if len(early) < at_least and (odd := [text for text in texts if not STORY.startswith(text)]):
        return f"it showed {odd[-1][:50]!r}, which is not the file so far"
    if len(early) < at_least:
        return f"it showed the unfinished file only {len(early)} times"
    if busiest > 21:  # twenty, and the finished file
        return f"it called `show` {busiest} times in one second"
    return "" if STORY in texts else "it never showed the end of the file"


@dataclass
class Scenario:
    title: str
    lesson: str
    given: str
    replies: Sequence[Json]
    wanted: str
    hint: str
    runs: Sequence[Ran] | None = ()  # None where any number of runs may be right
    ends: str | type[BaseException] = "All done."  # the text returned, or what is raised
    errors: int | None = 0  # how many results should be errors, unless designs may differ
    also: Callable[[Desk], str] = lambda desk: ""  # a complaint of its own
    speed: float = 100
    questions: Sequence[str] = ("Please see to my files.",)  # each opens a new conversation
    mistakes: list[tuple[Any, str]] = field(default_factory=list)

    def case(self, adapt: Callable[[Answer], Answer] | None = None) -> Case:
        """For the scorecard, or for one stage, which `adapt` builds into a whole assistant."""

        def run(answer: Answer) -> Words:
            desk = Desk(self.replies, self.speed)
            for question in self.questions:
                desk.ask(adapt(answer) if adapt else answer, question, self.interrupts)
            return Words(next(filter(None, self._complaints(desk)), ""))

        lesson, wanted = "" if adapt else self.lesson, flawless(self.wanted)
        return Case(self.title, self.given, run, wanted, self.hint, self.mistakes, lesson)

    @property
    def interrupts(self) -> bool:
        return self.ends is KeyboardInterrupt

    def _complaints(self, desk: Desk) -> Iterator[str]:
        """The gravest first. Each test may rely on those before it."""
        ending, gives_up = desk.ending, not isinstance(self.ends, str)
        if isinstance(ending, _ACCIDENTS):
            yield f"it crashed with {type(ending).__name__}: {ending}"
        if not desk.sim.requests:
            how = "raised" if isinstance(ending, BaseException) else "returned"
            yield f"it sent no request through `client`, and {how} {ending!r}"
        if isinstance(ending, anthropic.BadRequestError):
            yield f"the API refused a request: {ending.api_message}"
        if gives_up and not isinstance(ending, BaseException):
            yield f"it returned {ending!r}, as though the reply had finished"
        ran = sorted(map(_spelt, desk.ran))
        if self.runs is not None and ran != sorted(map(_spelt, self.runs)):
            yield f"it ran {', '.join(map(_spelt, desk.ran)) or 'no tool'}" + (
                f", and raised {ending!r}" if isinstance(ending, Exception) else ""
            )
        if not (
            ending == self.ends if isinstance(self.ends, str) else isinstance(ending, self.ends)
        ):
            yield f"it {'raised' if isinstance(ending, BaseException) else 'returned'} {ending!r}"
        if refusal := desk.refusal():
            yield f"it left a history that cannot be sent on: {refusal}"
        if not all(turn["content"] for turn in plain(desk.messages)):
            yield "it stored a message with no content"
        last, results = plain(desk.messages)[-1], desk.blocks("tool_result")
        said = text_of(last["content"]) if last["role"] == "assistant" else None
        if gives_up and said is not None:
            yield "it left an unfinished reply at the end of `messages`"
        if not gives_up and self.ends and said != self.ends:
            yield "the finished reply is not at the end of `messages`"
        if len(results) < len(ran):
            yield "a tool ran, and `messages` has no record of it"
        errors = sum(bool(result.get("is_error")) for result in results)
        if self.errors not in (None, errors):
            yield f"it sent {errors} results with `is_error`, and not {self.errors}"
        yield self.also(desk)


def _spelt(ran: Ran) -> str:
    name, arguments = ran
    return f"`{name}({', '.join(f'{key}={value!r}' for key, value in sorted(arguments.items()))})`"
