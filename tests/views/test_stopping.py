"""The max_tokens slider."""

import pytest

from msglab import Simulator, views
from msglab.course.cases import ask, reply


def run(max_tokens, thinking):
    sim = Simulator(realtime=False)
    sim.queue(reply({"type": "thinking", "thinking": "Hm. " * 15}, "<b>bold</b> $x$ 한글 🙂 End."))
    mode = {"type": "adaptive" if thinking else "disabled"}
    return sim.client().messages.create(**ask(max_tokens=max_tokens, thinking=mode))


def parts(panel):
    controls, shown = panel.widget.children
    return *controls.children, shown


def test_the_slider_and_the_box_change_the_reply():
    slider, thinking, shown = parts(views.limit_slider(run, 80))
    assert "stop_reason: end_turn" in shown.value and "End." in shown.value
    assert f"{80 - run(80, True).usage.output_tokens} unused" in shown.value
    slider.value = 10
    assert "stop_reason: max_tokens" in shown.value and "bold" not in shown.value
    assert "10 thinking" in shown.value and " 0 answer" in shown.value
    thinking.value = False
    assert "bold" in shown.value and "10 answer" in shown.value


def test_the_still_shows_several_limits_as_text_with_their_source():
    still = views.limit_slider(run, 80).still
    assert "8 gives max_tokens with thinking;" in still.alt and "80 gives end_turn" in still.alt
    assert "Simulated" in still.html and "한글 🙂" in still.html
    assert "<b>bold" not in still.html and "$x$" not in still.html


def test_a_failure_while_dragging_shows_in_the_widget():
    slider, _, shown = parts(views.limit_slider(lambda n, t: run(-1 if n == 3 else n, t), 80))
    slider.value = 3
    assert "BadRequestError" in shown.value
    slider.value = 4
    assert "max_tokens=4" in shown.value


def test_bad_input_gets_a_clear_message():
    with pytest.raises(ValueError, match="1 or more"):
        views.limit_slider(run, 0)
    with pytest.raises(TypeError, match="must return the reply"):
        views.limit_slider(lambda n, thinking: "text", 10)
