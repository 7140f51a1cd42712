"""The views of a history: what they show, how they react, and that text stays text."""

import re

import pytest

from msglab import Simulator, views
from msglab.course.cases import ask, call, reply

AWKWARD = "<b>bold</b> $x$ 한글 🙂"


def user(content):
    return {"role": "user", "content": content}


def result(id, content="40", **more):
    return {"type": "tool_result", "tool_use_id": id, "content": content, **more}


def answered(*blocks, prompt="Hello."):
    sim = Simulator(realtime=False)
    sim.queue(reply(*blocks))
    return sim.client().messages.create(**ask(prompt))


def exchange():
    calls = {"role": "assistant", "content": [call("count", {}, "a"), call("count", {}, "b")]}
    return [user("Count."), calls, user([result("b"), result("a")]), answered("Forty.")]


def test_results_take_the_number_of_their_call_and_not_their_position():
    view = views.conversation_blocks(exchange())
    assert re.findall(r"call (\d)</b> (\w)", view.html) == [*zip("1221", "abba", strict=True)]
    assert "assistant: tool_use, tool_use; user: tool_result, tool_result" in view.alt


def test_orphans_errors_and_repeated_roles_are_marked():
    html = views.conversation_blocks([user("Hi."), user([result("x", is_error=True)])]).html
    assert "answers no call" in html and "is_error" in html and html.count("merged") == 1


def test_text_stays_text_wherever_it_stands():
    nested = [{"type": "text", "text": AWKWARD}]
    calls = {"role": AWKWARD, "content": [call(AWKWARD, {"q": AWKWARD}, AWKWARD)]}
    history = [user(AWKWARD), calls, user([result(AWKWARD, nested), {"type": AWKWARD}])]
    html = views.conversation_blocks(history, system=AWKWARD).html
    assert "<b>bold" not in html and "$x$" not in html and html.count("한글 🙂") == 9


def test_long_text_is_shortened_and_says_so():
    html = views.conversation_blocks([user("x" * 50_000)]).html
    assert "50,000 characters" in html and len(html) < 3000


def test_the_source_is_marked():
    real = answered("Hi.").model_copy(update={"id": "msg_01" + "A" * 22})
    assert "Simulated" in views.conversation_blocks([answered("Hi.")]).html
    assert "Live" in views.conversation_blocks([real]).html
    assert "unknown source" in views.conversation_blocks([user("Hi.")]).html


@pytest.mark.parametrize("view", [views.conversation_blocks, views.step_through])
@pytest.mark.parametrize("bad", [[], "Hi", None, ["Hi"], [user(None)], [user(["Hi"])], user("Hi")])
def test_bad_input_gets_a_clear_message(view, bad):
    with pytest.raises((TypeError, ValueError), match="list of"):
        view(bad)


def test_stepping_shows_calls_waiting_and_then_answered():
    panel = views.step_through(exchange())
    controls, shown = panel.widget.children
    back, forward, slider = controls.children
    assert back.disabled and "Request 1: you send 1 message." in shown.value
    forward.click()
    assert "asks for 2 calls" in shown.value and shown.value.count("no result yet") == 2
    forward.click()
    assert "add 2 results and send 3 messages" in shown.value and "no result yet" not in shown.value
    slider.value = 4
    assert forward.disabled and "Forty." in shown.value
    back.click()
    assert "Forty." not in shown.value and "Forty." in panel.still.html


def test_token_chart_splits_each_request_into_old_and_new():
    replies = [answered("Hi."), answered("Hi."), answered("Hi.")]
    for message, tokens in zip(replies, (10, 50, 20), strict=True):
        message.usage.input_tokens = tokens
    replies[2].usage.cache_read_input_tokens = 70
    picture = views.token_chart(replies)
    old, new = ([bar.get_height() for bar in bars] for bars in picture.figure.axes[0].containers)
    assert (old, new) == ([0, 10, 50], [10, 40, 40])
    assert "10, 50, 90. Of 150 in all, 60 had been sent before" in picture.alt
    assert any("Simulated" in text.get_text() for text in picture.figure.texts)


@pytest.mark.parametrize("bad", [[], [12], None, [user("Hi")]])
def test_token_chart_takes_only_replies(bad):
    with pytest.raises(TypeError, match="replies"):
        views.token_chart(bad)
