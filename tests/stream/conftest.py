import anthropic
import httpx2
import pytest

import msglab


@pytest.fixture
def replay():
    """Record these chunks as a response. An exception among them is raised in its place."""
    responses = []

    def play(chunks):
        for chunk in chunks:
            if isinstance(chunk, BaseException):
                raise chunk
            yield chunk.encode() if isinstance(chunk, str) else chunk

    def replay(*chunks, headers=None, key="dummy", **options):
        headers = {"content-type": "text/event-stream"} | (headers or {})
        responses.append(httpx2.Response(200, headers=headers, content=play(chunks)))
        replay.response = responses[-1]
        client = anthropic.Anthropic(api_key=key, base_url="http://mock.invalid", http_client=http)
        messages = [{"role": "user", "content": "Hello"}]
        return msglab.record(client, model=msglab.MODEL, max_tokens=9, messages=messages, **options)

    transport = httpx2.MockTransport(lambda request: responses.pop())
    http = anthropic.DefaultHttpxClient(transport=transport, trust_env=False)
    return replay
