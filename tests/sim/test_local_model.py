"""The local model's protocol, against a fake server. test_real_model.py has a real one."""

import _thread
import asyncio
import json
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import anthropic
import httpx2
import pytest
from sim import fake_ollama
from sim.asking import ask
from sim.fake_ollama import SILENCE, chunks

import msglab
from msglab import cli, settings
from msglab.sim.replies.local import ollama

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
CITY["additionalProperties"] = False
WEATHER = {"name": "weather", "description": "Look outside.", "input_schema": CITY}
FORMAT = {"output_config": {"format": {"type": "json_schema", "schema": CITY}}}
FORCED = {"tools": [WEATHER], "tool_choice": {"type": "any"}, "model": "claude-haiku-4-5"}
SCRIPTED = ask("In one sentence, what is a lighthouse for?")
OSLO, ROME = '{"city": "Oslo"}', '{"city": "Rome"}'


def chosen(*names):
    return json.dumps([{"name": name} for name in names])


@pytest.fixture
def server():
    with fake_ollama.serving() as server:
        yield server


@pytest.fixture
def local(server):
    return msglab.Simulator(realtime=False, author=msglab.LocalModel("tiny", server.url))


@pytest.fixture
def configured(server, monkeypatch):
    monkeypatch.setenv("MSGLAB_LOCAL_MODEL", "tiny")
    monkeypatch.setenv("MSGLAB_LOCAL_URL", server.url)
    monkeypatch.setenv("MSGLAB_CLOCK", "virtual")


@pytest.fixture
def unused_url():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{probe.getsockname()[1]}/v1"


def test_a_tool_loop_passes_on_the_system_prompt_the_history_and_the_result(server, local):
    call = [chosen("weather"), OSLO]
    server.answers += [*call, *call, "It snows."]  # a call that is made again is not sent again
    history = [
        {"role": "user", "content": "I live in Oslo."},
        {"role": "assistant", "content": "Noted."},
        {"role": "user", "content": "Is it cold?"},
    ]
    functions = {"weather": lambda city: f"snow in {city}"}
    talk = msglab.run_conversation(
        history, [WEATHER], functions, client=local.client(), system="Be brief."
    )
    assert talk.text == "It snows."
    assert [trace.origin for trace in talk.traces] == ["local", "local"]
    choice, filling, _, second_filling, _ = server.chats
    assert filling["response_format"]["json_schema"]["schema"] == CITY
    assert filling["messages"][:-1] == choice["messages"][:-1]  # which the server has read
    for chat in (filling, second_filling):
        assert "Text: Is it cold?" in chat["messages"][-1]["content"]
    assert "from the results" in second_filling["messages"][-1]["content"]
    last = server.chats[-1]["messages"]
    assert [m["role"] for m in last] == ["system", *["user", "assistant"] * 2, "user"]
    for part in ("Be brief.", "Look outside.", "I live in Oslo.", "Noted.", "snow in Oslo"):
        assert part in str(last)


@pytest.mark.parametrize(
    ("options", "answers", "last_block"),
    [
        ({"tools": [WEATHER]}, [chosen("answer"), "Hi."], {"text": "Hi."}),
        ({"tools": [WEATHER]}, ["[]", "Hi."], {"text": "Hi."}),
        ({"tools": [WEATHER | {"name": "answer"}]}, [chosen("answer"), OSLO], {"name": "answer"}),
        (
            FORCED | {"tools": [WEATHER, WEATHER | {"name": "tide"}]},
            [chosen("tide"), OSLO],
            {"name": "tide"},
        ),
        (FORCED, [OSLO], {"name": "weather", "input": {"city": "Oslo"}}),
        (FORCED, ['{"city": 7}'], {"input": {"city": 7}}),  # as from the API, unless it is strict
        ({"tools": [WEATHER], "tool_choice": {"type": "none"}}, ["Hi."], {"text": "Hi."}),
        (FORMAT, ['{ "city": "서울" }'], {"text": '{"city":"서울"}'}),
        ({"stop_sequences": ["END"]}, ["One END two"], {"text": "One "}),
    ],
)
def test_the_request_decides_what_the_model_is_asked(server, local, options, answers, last_block):
    server.answers += answers
    reply = local.client().messages.create(**ask(**options))
    assert last_block.items() <= reply.content[-1].to_dict().items()
    assert len(server.chats) == len(answers)


@pytest.mark.parametrize(
    ("answers", "cities"),
    [
        ([chosen("weather", "weather"), OSLO, ROME], ["Oslo", "Rome"]),
        ([chosen("weather", "weather"), OSLO, OSLO], ["Oslo"]),
        ([chosen("weather", "answer", "weather"), OSLO], ["Oslo"]),
    ],
)
def test_one_reply_can_have_several_calls(server, local, answers, cities):
    server.answers += answers
    reply = local.client().messages.create(**ask(tools=[WEATHER], thinking={"type": "disabled"}))
    assert [block.input["city"] for block in reply.content] == cities
    assert len(server.chats) == len(answers)


def test_a_later_call_of_a_tool_is_shown_the_earlier_ones(server, local):
    server.answers += [chosen("weather", "tide", "weather"), OSLO, ROME, ROME]
    local.client().messages.create(**ask(tools=[WEATHER, WEATHER | {"name": "tide"}]))
    shown = [
        [json.loads(m["content"]) for m in chat["messages"] if m["role"] == "assistant"]
        for chat in server.chats[1:]
    ]
    assert shown == [[], [], [{"city": "Oslo"}]]


def test_each_tool_that_the_model_lists_is_called(server, local):
    server.answers += [chosen("weather", "tide"), OSLO, OSLO]
    request = ask(tools=[WEATHER, WEATHER | {"name": "tide"}], thinking={"type": "disabled"})
    reply = local.client().messages.create(**request)
    assert [block.name for block in reply.content] == ["weather", "tide"]


def test_with_parallel_calls_disabled_it_may_choose_one(server, local):
    server.answers += [chosen("weather"), OSLO]
    choice = {"type": "auto", "disable_parallel_tool_use": True}
    local.client().messages.create(**ask(tools=[WEATHER], tool_choice=choice))
    assert server.chats[0]["response_format"]["json_schema"]["schema"]["maxItems"] == 1


@pytest.mark.parametrize("whole", [[], [OSLO]])
def test_no_call_follows_one_that_is_cut(server, local, whole):
    server.answers += [chosen(*["weather"] * 3), *whole, json.dumps({"city": "Llan" * 200})]
    request = ask(tools=[WEATHER], max_tokens=150, thinking={"type": "disabled"})
    reply = local.client().messages.create(**request)
    assert (reply.stop_reason, len(reply.content)) == ("max_tokens", len(whole) + 1)
    assert len(server.chats) == len(whole) + 2


@pytest.mark.parametrize("options", [{}, FORMAT, FORCED])
def test_max_tokens_cuts_what_it_writes(server, local, options):
    long = {"city": "Llan" * 200}
    server.answers.append(json.dumps(long))
    request = ask(max_tokens=60, thinking={"type": "disabled"}, **options)
    reply = local.client().messages.create(**request)
    assert (reply.stop_reason, reply.usage.output_tokens) == ("max_tokens", 60)


@pytest.mark.parametrize(
    ("request_", "answer", "cause"),
    [
        (ask(), (404, {"error": "model 'tiny' not found"}), "refused the request: 404 .*not found"),
        (ask(), (200, "<html>Hello</html>"), "no complete reply"),
        (ask(), (200, "data: [1]\n\n"), "not a chat completion"),
        (ask(), (200, chunks("Half", finish=None)), "no complete reply"),
        (ask(), "", "empty reply"),
        (ask(**FORMAT), "Sure!", "not JSON"),
        (ask(**FORMAT), '{"town": "Oslo"}', "does not fit"),
        (ask(**FORCED | {"tools": [WEATHER | {"strict": True}]}), '{"city": 7}', "does not fit"),
        (ask(tools=[WEATHER]), chosen("other"), "does not fit"),
        (ask(**FORCED), "[]", "does not fit"),
        (ask("word " * 5000), "Never asked.", "too small a context"),
        (ask("word " * 2000), (200, chunks("Hi", prompt_tokens=512)), "too small a context"),
        (ask(), (200, chunks("Hi", total_tokens=5000)), "too small a context"),
        (ask(), (200, chunks("Hi", finish="length")), "too small a context"),
        (ask(), (200, chunks("Hmm", "length", "reasoning")), "on thinking"),
        (ask(), (200, chunks("Hmm", "length", "reasoning_content")), "on thinking"),
        (
            ask([{"type": "image", "source": {"type": "url", "url": "https://a.invalid"}}]),
            "",
            "only text",
        ),
    ],
)
def test_a_failure_is_one_clear_error(server, local, request_, answer, cause):
    server.answers.append(answer)
    with pytest.raises(anthropic.APIStatusError, match=f"local model tiny at .*{cause}"):
        local.client().messages.create(**request_)
    assert [attempt.status for attempt in local.attempts] == [501]


def test_the_model_is_told_not_to_think_and_its_thoughts_are_left_out(server, local):
    server.answers.append((200, chunks("Hmm", None, "reasoning") + chunks("Hello.")))
    assert msglab.record(local.client(), **ask()).text == "Hello."
    [chat] = server.chats
    assert chat["reasoning_effort"] == "none"
    assert chat["chat_template_kwargs"] == {"enable_thinking": False}


def test_a_server_that_is_down_or_silent_is_named(server, unused_url):
    server.answers.append(SILENCE)
    for model, cause in [
        (msglab.LocalModel("tiny", unused_url), "is not running"),
        (msglab.LocalModel("tiny", server.url, timeout=0.2), "wrote nothing for 0.2 seconds"),
    ]:
        with pytest.raises(anthropic.APIStatusError, match=cause):
            msglab.Simulator(realtime=False, author=model).client().messages.create(**ask())


def test_other_requests_go_on_while_it_writes_and_cancelling_ends_it(server, local):
    server.answers.append(SILENCE)

    async def both():
        create = local.async_client().messages.create
        waiting = asyncio.create_task(create(**ask()))
        assert await asyncio.to_thread(server.asked.wait, 30)
        assert "lighthouse" in (await create(**SCRIPTED)).content[-1].text
        waiting.cancel()
        assert await asyncio.to_thread(server.hung_up.wait, 30)

    asyncio.run(both())


def test_stop_ends_it(server, local):
    server.answers += [SILENCE, "Again."]
    threading.Thread(target=lambda: server.asked.wait(30) and _thread.interrupt_main()).start()
    with pytest.raises(KeyboardInterrupt):
        local.client().messages.create(**ask())
    assert server.hung_up.wait(30)
    assert local.client().messages.create(**ask()).content[-1].text == "Again."


def test_its_time_is_not_the_first_wait(server):
    class Slow(list):
        def pop(self, index):
            sim.advance(1000)
            return "Hi."

    server.answers = Slow()
    sim = msglab.Simulator(author=msglab.LocalModel("tiny", server.url), tokens_per_second=1e4)
    trace = msglab.record(sim.client(), **ask())
    assert trace.text == "Hi." and sim.clock.now() > 1000 > trace.events[-1].t


def test_the_setting_reaches_connect_and_no_other_simulator(server, configured, sim, monkeypatch):
    shown = []
    shell = SimpleNamespace(execution_count=-9, display_pub=SimpleNamespace(publish=shown.append))
    monkeypatch.setattr("IPython.get_ipython", lambda: shell)
    server.answers.append("Hi.")
    client = msglab.connect()
    asked = [(client, ask()), (client, SCRIPTED), (sim.client(), ask())]
    origins = [msglab.record(client, **request).origin for client, request in asked]
    assert origins == ["local", "scripted", "stand-in"]
    for line in (msglab.describe(client), shown[0]["text/plain"]):
        assert "local model tiny" in line and "not Claude" in line
    assert "tiny" not in msglab.describe(sim.client())


def test_neither_a_check_nor_the_fixture_uses_it(server, configured, request):
    client, origins = msglab.connect(), []

    def answer(*args, **kwargs):
        origins.append(msglab.record(client, **ask()).origin)

    msglab.check(answer, "answer_calls")
    request.getfixturevalue("msglab_sim")
    answer()
    assert len(origins) > 1 and set(origins) == {"stand-in"} and not server.chats


def test_a_missing_model_is_fetched_once(server, capsys):
    for _ in range(2):
        with ollama.running(msglab.LocalModel("other:1b", server.url)):
            assert server.models == ["tiny:latest", "other:1b"]
    shown = capsys.readouterr().out
    assert " 50% of 2.0 GB" in shown and shown.count("100%") == 1
    with pytest.raises(msglab.SetupError, match="no model unknown.*does not exist"):
        ollama.running(msglab.LocalModel("unknown", server.url)).__enter__()


def test_ollama_is_started_and_ended(unused_url, monkeypatch, tmp_path):
    Path("serve").write_bytes(Path(fake_ollama.__file__).read_bytes())  # so, `python serve`
    monkeypatch.setattr("shutil.which", lambda name: sys.executable)
    with ollama.running(msglab.LocalModel("tiny", unused_url)):
        assert httpx2.get(f"{unused_url}/models", trust_env=False).is_success
    with pytest.raises(httpx2.TransportError):
        httpx2.get(f"{unused_url}/models", trust_env=False)
    Path("serve").write_text("raise SystemExit('no room')", encoding="utf-8")
    with pytest.raises(msglab.SetupError, match="did not start: no room"):
        ollama.running(msglab.LocalModel("tiny", unused_url)).__enter__()


def test_with_no_ollama_one_sentence_says_how_to_get_it(unused_url, monkeypatch, capsys):
    monkeypatch.setenv("MSGLAB_LOCAL_URL", unused_url)
    monkeypatch.setenv("PATH", "")
    assert cli.main(["serve", "--port=0", "--local"]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert "https://ollama.com/download" in line


@pytest.mark.parametrize(
    ("arguments", "folder", "model"),
    [
        ([], [], None),
        (["--local"], [], settings.LOCAL_MODEL),
        (["new", "--local", "tiny"], ["new"], "tiny"),
        (["--local", "tiny", "new"], ["new"], "tiny"),
        (["--local", "./new"], ["./new"], settings.LOCAL_MODEL),
        (["--local", "old"], ["old"], settings.LOCAL_MODEL),
    ],
)
def test_start_tells_a_model_from_a_folder(server, monkeypatch, arguments, folder, model):
    Path("old").mkdir()
    seen = []

    def start(others, *args, **kwargs):
        seen.append((others, os.environ.get("MSGLAB_LOCAL_MODEL")))

    monkeypatch.setenv("MSGLAB_LOCAL_URL", server.url)
    monkeypatch.setattr("msglab.course.start.start", start)
    assert cli.main(["start", *arguments]) == 0
    assert seen == [(folder, model)]
    assert (settings.LOCAL_MODEL in server.models) == (model == settings.LOCAL_MODEL)


@pytest.mark.long
@pytest.mark.skipif(os.name != "posix", reason="the pretended Ollama is a shell script")
def test_serve_answers_from_the_model_and_ends_ollama_when_it_is_killed(unused_url, tmp_path):
    program = tmp_path / "ollama"
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{fake_ollama.__file__}"', "utf-8")
    program.chmod(0o755)
    environment = os.environ | {"PATH": str(tmp_path), "MSGLAB_LOCAL_URL": unused_url}
    command = [sys.executable, "-m", "msglab", "serve", "--port=0", "--local", "tiny"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as serve:
        try:
            url = serve.stdout.readline().split()[-1]
            http = anthropic.DefaultHttpxClient(trust_env=False)
            client = anthropic.Anthropic(base_url=url, api_key="made-up", http_client=http)
            trace = msglab.record(client, **ask())
            assert (trace.text, trace.origin) == ("Hello.", "local")
        finally:
            serve.terminate()
        assert "local model tiny" in serve.stdout.read()
    with pytest.raises(httpx2.TransportError):
        httpx2.get(f"{unused_url}/models", trust_env=False)
