"""One chat completion from a server such as Ollama, llama.cpp or LM Studio."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import anyio
import httpx2

from ....api.body import Json

_ALWAYS_FITS = 1000  # tokens, in any model's context
# Ollama reads the first of these, and llama.cpp the second.
_NO_THINKING = {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}}


class ChatFailure(Exception):
    """What the server did, in words that follow "the local model"."""


class TooLong(ChatFailure):
    def __init__(self) -> None:
        super().__init__(
            "has too small a context for this request and its reply. Shorten the request, or give "
            "the model more context (for Ollama, in its settings or with OLLAMA_CONTEXT_LENGTH)."
        )


def root_of(url: str) -> str:
    """Where Ollama has its own API, beside the chat completions."""
    return url.rstrip("/").removesuffix("/v1")


@dataclass
class ChatServer:
    http: httpx2.AsyncClient
    url: str
    model: str
    timeout: float  # seconds to wait for the next words

    async def complete(
        self, messages: list[Json], schema: Json | None, limit: int, enough: Callable[[str], bool]
    ) -> str:
        """The model's text: all of it, or the first part that is `enough`.

        `limit` is more tokens than that can take, so a reply that the server cuts ran out of
        context, unless the model spent them on thinking.
        """
        request = {"model": self.model, "messages": messages, "max_tokens": limit, "temperature": 0}
        request |= {"stream": True, "stream_options": {"include_usage": True}, **_NO_THINKING}
        if schema is not None:
            form = {"name": "reply", "schema": schema}
            request["response_format"] = {"type": "json_schema", "json_schema": form}
        try:
            await self._require_room(messages)
            with anyio.fail_after(self.timeout) as patience:
                text, usage = await self._read(request, enough, patience)
            await self._require_nothing_dropped(messages, usage)
        except (TimeoutError, httpx2.TimeoutException):
            raise ChatFailure(f"wrote nothing for {self.timeout:g} seconds.") from None
        except httpx2.ConnectError:
            raise ChatFailure("is not running. Start its server, and try again.") from None
        except httpx2.HTTPError as error:
            raise ChatFailure(f"broke the connection ({type(error).__name__}).") from None
        except (AttributeError, LookupError, TypeError, ValueError):
            raise ChatFailure("sent something that is not a chat completion.") from None
        return text

    async def _read(
        self, request: Json, enough: Callable[[str], bool], patience: anyio.CancelScope
    ) -> tuple[str, Json]:
        """The text, and the server's count of tokens if it gave one."""
        text, finish, thought = "", None, False
        usage: Json = {}
        address = f"{self.url}/chat/completions"
        async with self.http.stream("POST", address, content=json.dumps(request)) as response:
            if not response.is_success:
                await response.aread()
                raise _refusal(f"{response.status_code} {response.text}")
            async for line in response.aiter_lines():
                if not line.startswith("data:") or "[DONE]" in line[:12]:
                    continue
                chunk = json.loads(line.removeprefix("data:"))
                if "error" in chunk:
                    raise _refusal(str(chunk["error"]))
                usage = chunk.get("usage") or usage
                for choice in chunk["choices"][:1]:
                    finish = choice.get("finish_reason") or finish
                    thought |= any(map(choice["delta"].get, ("reasoning", "reasoning_content")))
                    if words := choice["delta"].get("content"):
                        text += words.encode(errors="replace").decode()
                        patience.deadline = anyio.current_time() + self.timeout
                if enough(text):
                    return text, usage
        if finish == "length" and thought:
            raise ChatFailure("spent its tokens on thinking. Choose a model that does not think.")
        if finish == "length":
            raise TooLong
        if finish is None:
            raise ChatFailure("sent no complete reply.")
        return text, usage

    async def _require_room(self, messages: list[Json]) -> None:
        """Ollama drops the turns that do not fit, and its chat completions have no way to forbid
        that. Its own API has, and keeps what it has read for the real request. Other servers
        lack this route, and refuse a long prompt by themselves."""
        if len(json.dumps(messages)) < _ALWAYS_FITS:
            return
        trial = {"model": self.model, "messages": messages, "truncate": False, "stream": False}
        trial["options"] = {"num_predict": 1}
        response = await self.http.post(f"{root_of(self.url)}/api/chat", content=json.dumps(trial))
        if response.status_code in (400, 500):
            raise _refusal(f"{response.status_code} {response.text}")

    async def _require_nothing_dropped(self, messages: list[Json], usage: Json) -> None:
        """Ollama also forgets the prompt's start when the reply fills the context."""
        words = sum(len(message["content"].split()) for message in messages)
        if words > _ALWAYS_FITS and 0 < usage.get("prompt_tokens", 0) < words:
            raise TooLong  # a word is a token at least
        if usage.get("total_tokens", 0) < _ALWAYS_FITS:
            return
        response = await self.http.get(f"{root_of(self.url)}/api/ps")
        loaded: Any = response.json().get("models", []) if response.is_success else []
        for model in loaded:
            is_ours = model["name"] in (self.model, f"{self.model}:latest")
            if is_ours and 0 < model.get("context_length", 0) < usage["total_tokens"]:
                raise TooLong


def _refusal(said: str) -> ChatFailure:
    if "context" in said and any(word in said for word in ("exceed", "length", "size")):
        return TooLong()
    return ChatFailure(f"refused the request: {' '.join(said.split())[:300]}")
