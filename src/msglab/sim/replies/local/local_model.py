"""LocalModel: it chooses tools and writes their inputs, or else writes a text."""

import copy
import json
from concurrent.futures import wait
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import httpx2
from anyio.from_thread import start_blocking_portal

from .... import settings
from ....api.body import Json
from ....api.models import DEFAULT, find_model
from ....api.schemas import parts_of
from ....api.tokens import count
from ....stream.clock import CarriesClock, Clock
from ....stream.interrupts import is_abandoned
from ....stream.tool_input import read_tool_input
from ... import slow
from ...errors import no_reply
from ...plan import compact
from ..question import Question, quoted
from ..schema_shapes import FORMATS, fits
from . import chat_messages
from .chat_server import ChatFailure, ChatServer

_MOST_CALLS = 8  # in one reply. A small model can go on listing calls for ever.
_NAME_TOKENS = 200  # enough for the longest name of a tool
_ITS_TOKENS_FOR_OURS = 6  # at most: a small model may spend one on each byte


@dataclass(frozen=True)
class LocalModel:
    """An author that asks a model on this machine. docs/local-model.md describes it.

    `url` serves OpenAI-style chat completions. `timeout` is the longest silence, in seconds.
    A simulator asks it only where no script answers.
    """

    model: str
    url: str = settings.LOCAL_URL
    timeout: float = 300

    def __post_init__(self) -> None:
        if not (isinstance(self.model, str) and self.model.strip()):
            raise ValueError(f'Give the name of a model, such as "{settings.LOCAL_MODEL}".')
        try:
            address = httpx2.URL(self.url)
        except httpx2.InvalidURL:
            address = httpx2.URL()
        if address.scheme not in ("http", "https") or not address.host or address.userinfo:
            raise ValueError(
                f"A local model's URL looks like {settings.LOCAL_URL}, with no password."
            )

    def __call__(self, body: Json) -> Json | None:
        """The work is a task on a loop of its own, so that Stop can end it in any silence."""
        try:
            with slow.writing() as stopped, start_blocking_portal() as portal:
                task = portal.start_task_soon(self._write, body)
                while not wait([task], timeout=0.1).done:
                    if stopped.is_set() or is_abandoned():
                        raise ChatFailure("was stopped.")
                return task.result()
        except ChatFailure as failure:
            raise no_reply(f"the local model {self.model} at {self.url} {failure}") from None

    async def _write(self, body: Json) -> Json:
        headers = {"content-type": "application/json"}
        # No proxy of the environment's is used: the prompt stays on this machine.
        async with httpx2.AsyncClient(
            headers=headers, timeout=self.timeout, trust_env=False
        ) as http:
            server = ChatServer(http, self.url.rstrip("/"), self.model, self.timeout)
            return await _Interview(server, body).reply()


class _Interview:
    """The questions to the model that make one reply."""

    def __init__(self, server: ChatServer, body: Json) -> None:
        self._server, self._body, self._question = server, body, Question.of(body)
        self._model = find_model(body["model"]) or DEFAULT

    async def reply(self) -> Json:
        calls: list[Json] = []
        for tool in await self._tools():
            call = await self._call(tool, calls)
            if call not in calls and not self._is_answered(call):
                calls.append(call)
            if "raw_input" in call:  # max_tokens ends the reply here
                break
        return {"content": calls or await self._text()}

    async def _tools(self) -> list[Json]:
        """The tool of each call that the model chooses to make."""
        question, names = self._question, [*chat_messages.offered_tools(self._question)]
        most = 1 if question.one_call else _MOST_CALLS
        if not question.tools or question.prefill:
            return []
        if len(names) == 1:
            return [question.tools[names[0]]]
        # The list of calls that the model is told to write, with no arguments yet.
        call: Json = {"properties": {"name": {"enum": names}}, "required": ["name"]}
        call |= {"type": "object", "additionalProperties": False}
        calls: Json = {"type": "array", "items": call}
        calls |= {"minItems": int(question.must_call), "maxItems": most}
        messages = chat_messages.for_choice(self._body, question)
        written = _fitting(await self._ask(messages, calls, _NAME_TOKENS * most), calls)
        chosen = takewhile(lambda name: name in question.tools, (each["name"] for each in written))
        return [question.tools[name] for name in chosen]

    async def _call(self, tool: Json, earlier: list[Json]) -> Json:
        """As from the API, the input of a tool that is not strict may miss its schema."""
        call, schema = {"type": "tool_use", "name": tool["name"]}, tool["input_schema"]
        taken = [other["input"] for other in earlier if other["name"] == tool["name"]]
        messages = chat_messages.for_input(self._body, self._question, tool, taken)
        text = await self._ask(messages, schema, self._body["max_tokens"])
        if self._is_cut(text) and read_tool_input(text).status == "truncated":
            return call | {"raw_input": text}
        return call | {
            "input": _fitting(text, schema if tool.get("strict") else {"type": "object"})
        }

    def _is_answered(self, call: Json) -> bool:
        """A small model would ask again and again for a result that it has."""
        question = self._question
        made = zip(question.called, question.inputs, strict=True)
        return not question.must_call and (call["name"], compact(call.get("input"))) in made

    async def _text(self) -> str:
        schema, stops = self._question.schema, self._body.get("stop_sequences") or []
        messages = chat_messages.for_text(self._body, self._question)
        text = await self._ask(messages, schema, self._body["max_tokens"], stops)
        if self._is_cut(text) or any(stop in text for stop in stops):
            return text
        if not text.strip():
            raise ChatFailure("wrote an empty reply.")
        return text if schema is None else compact(_fitting(text, schema))

    async def _ask(
        self, messages: list[Json], schema: Json | None, tokens: int, stops: list[str] | None = None
    ) -> str:
        """The model writes until the simulator has enough to cut its reply."""

        def enough(text: str) -> bool:
            return count(text, self._model) > tokens or any(stop in text for stop in stops or [])

        grammar = None if schema is None else _without_patterns(schema)
        limit = _ITS_TOKENS_FOR_OURS * (tokens + 1)
        return await self._server.complete(messages, grammar, limit, enough)

    def _is_cut(self, text: str) -> bool:
        return bool(count(text, self._model) > self._body["max_tokens"])


def _without_patterns(schema: Json) -> Json:
    """The servers refuse most regular expressions. The model still reads them in its task."""
    plain = copy.deepcopy(schema)
    for _, part in parts_of(plain):
        part.pop("pattern", None)
    return plain


def _fitting(text: str, schema: Json) -> Any:
    try:
        value = json.loads(text)
        # NaN and half a character are no JSON either.
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        raise ChatFailure(f"wrote something that is not JSON: {quoted(text)}") from None
    if not fits(value, schema, FORMATS):
        raise ChatFailure(f"wrote JSON that does not fit the schema: {quoted(text)}")
    return value


class NamesLocalModel(CarriesClock):
    """Also tells `describe` which local model is behind a client."""

    def __init__(self, clock: Clock, model: str) -> None:
        super().__init__(clock)
        self.model = model


class _ModelOfSettings(LocalModel):
    """It passes while the settings name no model, as during a check or under the fixture."""

    def __call__(self, body: Json) -> Json | None:
        return super().__call__(body) if settings.local_model() else None


def model_of_settings() -> LocalModel | None:
    name = settings.local_model()
    return _ModelOfSettings(name, settings.local_url()) if name else None
