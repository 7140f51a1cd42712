"""A real model behind the simulator. Run these with `.ci/with-ollama pytest --long`.

They ask only what the smallest model gets right with a wide margin.
"""

import os

import anthropic
import pydantic
import pytest
from lessons.prompts import alter, prompts_by_cell, reworded
from lessons.running import describe, error, session, shown
from sim.asking import ask

import msglab
from msglab.checking.lessons import current
from msglab.course import editions

MODEL, URL = os.environ.get("OLLAMA_MODEL"), os.environ.get("OLLAMA_URL")
pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(not (MODEL and URL), reason="needs a model: use .ci/with-ollama"),
]
BRIEF = {"max_tokens": 100, "thinking": {"type": "disabled"}}
# The long prompts of the lesson on caching take the model seven minutes to read.
LESSONS = [lesson for lesson in current().lessons if lesson.name != "07_prompt_caching"]


@pytest.fixture
def client():
    return msglab.Simulator(realtime=False, author=msglab.LocalModel(MODEL, URL)).client()


def test_a_whole_tool_loop(client):
    city = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    tool = {
        "name": "get_weather",
        "description": "Get the weather in a city.",
        "input_schema": city,
    }
    asked = []

    def get_weather(city):
        asked.append(city)
        return "17 degrees"

    messages = ask("What is the weather in Paris?")["messages"]
    functions = {"get_weather": get_weather}
    talk = msglab.run_conversation(messages, [tool], functions, client=client, **BRIEF)
    assert asked == ["Paris"] and "17" in talk.text
    assert [trace.origin for trace in talk.traces] == ["local", "local"]


def test_a_forced_call_fits_a_schema_with_references(client):
    class Person(pydantic.BaseModel):
        name: str

    class Visit(pydantic.BaseModel):
        guest: Person

    tool = {
        "name": "visit",
        "description": "Note a visit.",
        "input_schema": Visit.model_json_schema(),
    }
    request = ask("Maria came to visit.", tools=[tool], tool_choice={"type": "any"}, **BRIEF)
    assert Visit.model_validate(client.messages.create(**request).content[-1].input).guest.name


def test_a_structured_output(client):
    class Person(pydantic.BaseModel):
        name: str
        age: int

    reply = client.messages.parse(**ask("Maria is 34 years old.", **BRIEF), output_format=Person)
    assert reply.parsed_output == Person(name="Maria", age=34)


def test_a_memory_question(client):
    messages = [
        {"role": "user", "content": "My dog is called Biscuit."},
        {"role": "assistant", "content": "That is a good name."},
        {"role": "user", "content": "What is my dog called?"},
    ]
    assert "Biscuit" in msglab.record(client, **ask(messages=messages, **BRIEF)).text


def test_a_history_beyond_the_context_is_refused(client):
    """Ollama would drop the first turn and answer."""
    messages = [
        {"role": "user", "content": "Remember this. " + "The tide is high. " * 3000},
        {"role": "assistant", "content": "I will."},
        {"role": "user", "content": "How is the tide?"},
    ]
    with pytest.raises(anthropic.APIStatusError, match="too small a context"):
        client.messages.create(**ask(messages=messages, **BRIEF))


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.name)
def test_a_lesson_with_other_prompts_runs_or_says_why_not(lesson):
    notebook = editions.blank(lesson)
    cells = editions.code_cells(notebook)
    for index, prompts in prompts_by_cell(editions.blank(lesson)).items():
        alter(cells[index], prompts, reworded)
    with session({"MSGLAB_LOCAL_MODEL": MODEL, "MSGLAB_LOCAL_URL": URL}) as kernel:
        stopped = kernel.run_all(notebook)
    if lesson.name == "03_tool_round_trips":
        assert "reads only text, and this request has a block of type image" in describe(stopped)
    else:
        assert not stopped or error(stopped).ename == "AssertionError", describe(stopped)
    assert any(f"local model {MODEL} wrote" in shown(cell) for cell in cells)
