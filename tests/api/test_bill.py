"""What images, resent thinking, an output format and deferred tools cost."""

import pytest
from api.bodies import (
    DOCUMENT,
    MARK,
    assistant,
    body,
    cached,
    counting,
    exchange,
    image,
    pattern,
    pdf,
    post,
    result,
    text,
    tool,
    user,
)
from api.verdicts import CLOSED, ENABLED, OLD, REFERENCE, STRING, closed, formatted
from hypothesis import given
from hypothesis import strategies as st

from msglab import check_request, explain_cache
from msglab.api.models import DEFAULT
from msglab.api.tokens import count, token_ends


def tokens(sim, request):
    return sim.client().messages.count_tokens(**counting(request)).input_tokens


@given(st.text("ab é날\n"))
def test_a_reply_is_cut_into_as_many_tokens_as_it_is_billed_when_resent(words):
    ends = token_ends(words, DEFAULT)
    assert len(ends) == count(words, DEFAULT)
    assert ends == sorted(ends) and ends[-1:] == ([len(words)] if words else [])


@pytest.mark.parametrize(
    ("size", "model", "expected"),
    [
        ((8, 8), DEFAULT.id, 1),
        ((1000, 1000), DEFAULT.id, 1296),
        ((1920, 1080), DEFAULT.id, 2691),
        ((3840, 2160), DEFAULT.id, 4784),
        ((1920, 1080), OLD, 1560),
        ((1, 8000), OLD, 56),
    ],
)
def test_an_image_costs_its_patches_once_shrunk(size, model, expected, sim):
    alone = body(user(text("See")), model=model)
    shown = body(user(text("See"), image(*size)), model=model)
    assert tokens(sim, shown) - tokens(sim, alone) == expected


def test_a_pdf_costs_by_the_page(sim):
    assert tokens(sim, body(user(pdf(3)))) - tokens(sim, body(user(pdf(1)))) == 2 * 1600


def resent(sim, answer, **options):
    """What a reply's thinking was billed as output, and what it adds to the next request."""
    reply = sim.client().messages.create(**body(max_tokens=4000, **options)).to_dict()
    thinking, *rest = reply["content"]
    following = answer(rest[-1])
    kept = body(user("Hi"), assistant(thinking, *rest), following, **options)
    dropped = body(user("Hi"), assistant(*rest), following, **options)
    billed = reply["usage"]["output_tokens_details"]["thinking_tokens"]
    return billed, tokens(sim, kept) - tokens(sim, dropped)


@pytest.mark.parametrize("display", ["omitted", "summarized"])
def test_resent_thinking_is_billed_in_full_shown_or_not(display, sim):
    thinking = {"type": "adaptive", "display": display}
    billed, added = resent(sim, lambda _: user("Go on."), thinking=thinking)
    assert added == billed > 0


def test_a_model_that_strips_thinking_keeps_it_only_inside_a_tool_loop(sim):
    assert resent(sim, lambda _: user("Go on."), model=OLD, thinking=ENABLED)[1] == 0
    thought = {"type": "thinking", "thinking": "I should look."}
    sim.queue({"content": [thought, {"type": "tool_use", "name": "look", "input": {}}]})
    billed, added = resent(sim, lambda call: user(result(call["id"])), model=OLD, thinking=ENABLED)
    assert added == billed > 0


def test_explain_cache_blames_stripped_thinking():
    thought = {"type": "thinking", "thinking": DOCUMENT * 4, "signature": "A" * 120}
    call = {"type": "tool_use", "id": "a", "name": "look", "input": {}}
    before = exchange(thought, call, model=OLD, **MARK)
    after = before | {"messages": [*before["messages"], assistant("Calm."), user("And now?")]}
    assert "drops earlier thinking" in explain_cache(before, after).fix


def test_an_output_format_adds_tokens_and_a_changed_one_misses_the_cache(sim):
    messages = [user(text(DOCUMENT, **MARK))]
    first, other = (formatted(schema, messages=messages) for schema in (CLOSED, closed(a=STRING)))
    assert tokens(sim, first) > tokens(sim, body(*messages))
    usages = [post(sim.client(), request)["usage"] for request in (first, first, other)]
    assert list(map(pattern, usages)) == ["write", "read", "write"]
    verdict = explain_cache(first, other)
    assert verdict.reason == "system_changed" and verdict.path.startswith("output_config.format")


def test_deferred_tools_are_outside_the_prefix_until_loaded(sim):
    far = tool("far", defer_loading=True, description=DOCUMENT)
    before, after = cached(tools=[tool()]), cached(tools=[far, tool()])
    assert tokens(sim, before) == tokens(sim, after)
    assert [pattern(post(sim.client(), r)["usage"]) for r in (before, after)] == ["write", "read"]
    assert explain_cache(before, after).heading().startswith("Hit")
    loaded = exchange(answer=[result(content=[REFERENCE])], tools=[far, tool()])
    assert tokens(sim, loaded) > tokens(sim, exchange(tools=[far, tool()])) + len(DOCUMENT) / 3


def test_naming_the_default_effort_keeps_the_cache():
    before = body(user(text(DOCUMENT, **MARK)))
    assert explain_cache(before, before | {"output_config": {"effort": "medium"}}).reason is None
    assert explain_cache(before, before | {"output_config": {"effort": "low"}}).reason


def test_a_long_prompt_with_one_accent_is_counted_like_any_other():
    (found,) = check_request(body(user("é" + "abc" * 2_000_000)))
    assert (found.severity, found.message) == (
        "error",
        "prompt is too long: 2000008 tokens > 1000000 maximum",
    )
