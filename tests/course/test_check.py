"""check() reports on any answer, however it goes wrong, and leaves the process as it found it."""

import signal
import sys
import threading
import time
from importlib import import_module

import pytest

import msglab
from msglab.course.cases import MAX_REQUESTS, Case, ask, calling, exercise, simulator
from msglab.course.course import current

checking = import_module("msglab.course.check")
needs_signals = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="no time limit here")
MARKUP = "<b>$x$</b> 한글 🌊"


def doubling():
    yield Case("two", "`2`", calling(2), 4, "Multiply.", [(2, "That is the input.")])
    yield Case("three", "`3`", calling(3), 6, "Multiply.", [(9, "That is the square.")])


def asking():
    yield Case("a reply", "a client", lambda answer: answer(simulator().client()), "ok", "Ask.")


def scoring():
    for n in range(6):
        yield Case(f"number {n}", f"`{n}`", calling(n), n, f"Return {n}.", revisit=f"0{n} Lesson")


def marked_up():
    yield Case(MARKUP, MARKUP, calling(), MARKUP, MARKUP)


def marked_up_scorecard():
    yield Case(MARKUP, MARKUP, calling(), MARKUP, MARKUP, revisit=MARKUP)


@pytest.fixture(autouse=True)
def exercises(monkeypatch):
    monkeypatch.delenv("NBGRADER_EXECUTION", raising=False)
    for cases in (doubling, asking, scoring, marked_up, marked_up_scorecard):
        monkeypatch.setitem(current().lessons[0].exercises, cases.__name__, exercise(cases))


@pytest.fixture(autouse=True)
def nothing_left_behind():
    def state():
        alarm = signal.getsignal(signal.SIGALRM) if hasattr(signal, "SIGALRM") else None
        return time.sleep, sys.gettrace(), sys.getprofile(), alarm

    before = state()
    yield
    assert state() == before


def named(name, function):
    function.__name__ = name
    return function


def html(report):
    return report._repr_mimebundle_()[0]["text/html"]


def blank(*_):
    raise NotImplementedError()


def test_a_right_answer_is_found_by_its_name():
    report = msglab.check(named("doubling", lambda n: 2 * n))
    assert report and repr(report) == "doubling: passed, 2 of 2 cases\n  ✓ two\n  ✓ three"
    assert report._repr_mimebundle_()[1] == {"msglab": {"exercise": "doubling", "passed": True}}


def test_a_blank_answer_is_not_attempted():
    report = msglab.check(blank, "doubling")
    assert not report and repr(report) == "doubling: not attempted"
    assert report._repr_mimebundle_()[1] == {"msglab": {"exercise": "doubling", "passed": False}}


def test_a_half_written_answer_is_marked():
    report = msglab.check(lambda n: 4 if n == 2 else blank(), "doubling")
    assert repr(report).startswith("doubling: not yet, 1 of 2 cases")


def test_an_answer_that_reaches_a_blank_earlier_one_is_not_attempted():
    def asking():
        raise NotImplementedError()

    report = msglab.check(lambda n: 4 if n == 2 else asking(), "doubling")
    assert repr(report) == "doubling: not attempted"
    assert "<code>asking</code>, which is still blank" in html(report)


def test_a_wrong_answer_gets_the_hint_for_its_mistake():
    assert repr(msglab.check(lambda n: n * n, "doubling")).splitlines() == [
        "doubling: not yet, 1 of 2 cases",
        "  ✓ two",
        "  ✗ three",
        "      Input: `3`",
        "      What happened: 9",
        "      Expected: 6",
        "      Hint: That is the square.",
    ]


def test_a_hint_is_given_once():
    assert repr(msglab.check(lambda n: None, "doubling")).count("Hint: Multiply.") == 1


@pytest.mark.parametrize(
    "answer, happened",
    [
        (lambda n: n / 0, "raised ZeroDivisionError: division by zero"),
        (lambda n: sys.exit(3), "raised SystemExit: 3"),
        (lambda: None, "raised TypeError"),
        (lambda n: type("Odd", (), {"__repr__": None})(), "whose repr raises TypeError"),
        (lambda n: "x" * 10**6, "xxx…"),
    ],
)
def test_a_failure_is_reported_in_a_few_lines(answer, happened):
    text = repr(msglab.check(answer, "doubling"))
    assert "not yet, 0 of 2" in text and happened in text and len(text) < 1000


def test_the_learner_can_interrupt_a_check():
    def answer(n):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        msglab.check(answer, "doubling")


def test_printing_goes_nowhere_and_sleeping_takes_no_time(capsys):
    def answer(n):
        for _ in range(20_000):
            print("flood \ud83d")
            print("flood", file=sys.stderr)
        time.sleep(3600)
        return 2 * n

    assert msglab.check(answer, "doubling")
    print("still here")
    assert capsys.readouterr() == ("still here\n", "")


def test_display_goes_nowhere(monkeypatch):
    class Publisher:
        def publish(self, data):
            shown.append(data)

        def clear_output(self):
            shown.append("cleared")

    shown, shell = [], type("Shell", (), {"display_pub": Publisher()})
    monkeypatch.setattr("IPython.get_ipython", lambda: shell)

    def answer(n):
        shell.display_pub.clear_output()
        shell.display_pub.publish("inside")
        return 2 * n

    assert msglab.check(answer, "doubling")
    shell.display_pub.publish("after")
    assert shown == ["after"]


def test_calling_the_api_without_end_is_stopped():
    def answer(client):
        while True:
            try:
                client.messages.create(**ask())
            except Exception:
                continue

    text = repr(msglab.check(answer, "asking"))
    assert f"it had sent {MAX_REQUESTS} requests" in text and "Hint: Every loop needs" in text


def spin(_):
    while True:
        pass


def wait(_):
    threading.Event().wait()


def retry_for_ever(client):
    while True:
        try:
            client.messages.create(**ask())
        except:  # noqa: E722
            time.sleep(1)


def retry_the_retries(client):
    while True:
        try:
            retry_for_ever(client)
        except:  # noqa: E722
            continue


def try_in_a_try(client):
    while True:
        try:
            for _ in range(3):
                try:
                    spin(client)
                except:  # noqa: E722
                    continue
        except:  # noqa: E722
            continue


@needs_signals
@pytest.mark.parametrize("answer", [spin, wait, retry_for_ever, retry_the_retries, try_in_a_try])
def test_an_endless_answer_is_stopped(answer, monkeypatch):
    monkeypatch.setattr(checking, "SECONDS", 0.2)
    text = repr(msglab.check(answer, "asking"))
    assert "still running after 0.2 seconds" in text and "Hint: Every loop needs" in text
    assert signal.getitimer(signal.ITIMER_REAL) == (0, 0)


@needs_signals
def test_cases_after_an_endless_one_are_counted_but_not_run(monkeypatch):
    monkeypatch.setattr(checking, "SECONDS", 0.2)
    seen = []
    report = msglab.check(lambda n: seen.append(n) or (n if n < 2 else spin(n)), "scoring")
    assert repr(report).startswith("scoring: not yet, 2 of 6 cases") and seen == [0, 1, 2]


def test_it_works_off_the_main_thread():
    reports = []
    thread = threading.Thread(target=lambda: reports.append(msglab.check(int, "scoring")))
    thread.start()
    thread.join()
    assert reports[0].passed


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ValueError, match="No exercise is called 'blank'.*doubling"):
        msglab.check(blank)
    with pytest.raises(ValueError, match="No exercise is called 'trebling'"):
        msglab.check(blank, "trebling")


def test_a_result_in_place_of_the_function_is_explained():
    with pytest.raises(TypeError, match="the function itself"):
        msglab.check(4)


def test_a_scorecard_is_a_table_with_its_first_failures_explained():
    report = msglab.check(lambda n: 0, "scoring")
    lines = repr(report).splitlines()
    assert lines[:4] == [
        "scoring: not yet, 1 of 6 cases",
        "  Scenario  Result  Lesson",
        "  number 0  ✓ pass  00 Lesson",
        "  number 1  ✗ fail  01 Lesson",
    ]
    hints = [line.strip() for line in lines if "Hint: " in line]
    assert hints == ["Hint: Return 1.", "Hint: Return 2.", "Hint: Return 3."]
    assert "and 2 more" in lines[-1]
    assert html(report).count("<tr") == 7 and html(report).count("Hint:") == 3


def test_a_scorecard_that_is_passed_is_the_table_alone():
    assert len(repr(msglab.check(int, "scoring")).splitlines()) == 8


@pytest.mark.parametrize("exercise", ["marked_up", "marked_up_scorecard"])
def test_text_stays_text(exercise):
    def answer():
        raise ValueError(f"<script>{MARKUP}")

    page = html(msglab.check(answer, exercise))
    assert "<script>" not in page and "$x$" not in page and "<b><span>" not in page
    assert page.count("&lt;b&gt;") == page.count("한글 🌊") >= 5


@pytest.mark.parametrize("answer", [lambda n: n, lambda n: blank()])
def test_under_nbgrader_only_an_unnamed_check_fails_its_cell(answer, monkeypatch):
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    with pytest.raises(AssertionError, match="doubling: not (yet|attempted)"):
        msglab.check(named("doubling", answer))
    assert not msglab.check(answer, "doubling")
    assert msglab.check(named("doubling", lambda n: 2 * n))
