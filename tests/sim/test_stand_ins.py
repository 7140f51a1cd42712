import base64
import datetime
import decimal
import enum
import io
from types import SimpleNamespace

import anthropic
import pydantic
import pytest
from PIL import Image
from sim.asking import BUFFERED, ask

import msglab

TEXT, WHOLE, REAL = {"type": "string"}, {"type": "integer"}, {"type": "number"}
MONEY = {"enum": ["USD", "EUR"]}


def tool(name, description, /, **properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"name": name, "description": description, "input_schema": schema}


TOOLS = [
    tool("check_stock", "How many of a part are in stock.", part={"enum": ["chain", "bell"]}),
    tool("delivery_time", "Ask a supplier when it could come.", supplier=TEXT),
    tool("multiply", "Multiply two numbers.", a=REAL, b=REAL),
    tool("convert", "Change money.", source=MONEY, target=MONEY),
    tool("reserve", "Keep a table.", guests=WHOLE, time=TEXT),
    tool("invite", "Ask a guest.", to=TEXT),
    tool("add", "Add two numbers.", a=REAL, b=REAL),
    tool("order_rope", "Order rope.", coils=WHOLE, metres=WHOLE),
    tool("average", "The mean.", values={"type": "array", "items": REAL}),
    tool("mail", "Send a message.", subject=TEXT, to=TEXT | {"format": "email"}),
    tool("write", "Write a file.", filename=TEXT, lines={"type": "array", "items": TEXT}),
    tool("post", "Publish an essay.", body=TEXT, summary=TEXT),
]


def called(sim, prompt):
    [call] = msglab.record(sim.client(), **ask(prompt, tools=TOOLS)).tool_inputs
    assert call.runnable
    return call.name, call.value


@pytest.mark.parametrize(
    ("prompt", "name", "value"),
    [
        ("What is 17 plus 25?", "add", {"a": 17, "b": 25}),
        ("Add -2.5 and seven.", "add", {"a": -2.5, "b": 7}),
        ("17+25", "add", {"a": 17, "b": 25}),
        ("Sum twenty-five and two hundred and ten.", "add", {"a": 25, "b": 210}),
        ("What is a thousand times 3?", "multiply", {"a": 1000, "b": 3}),
        ("From EUR to USD, please.", "convert", {"source": "EUR", "target": "USD"}),
        ("A table at 19:30 for 6.", "reserve", {"guests": 6, "time": "19:30"}),
        ("Invite al@b.org.", "invite", {"to": "al@b.org"}),
        ("When can 'Al's Bikes' deliver?", "delivery_time", {"supplier": "Al's Bikes"}),
        ("Any bells left?", "check_stock", {"part": "bell"}),
        ("When can 'Dingle & Co' deliver?", "delivery_time", {"supplier": "Dingle & Co"}),
        ("I need 50 metres of rope in 2 coils.", "order_rope", {"coils": 2, "metres": 50}),
        ("The average of 1, 2, 30 and 4?", "average", {"values": [1, 2, 30, 4]}),
        ("Mail “Plan 9” to al@b.org.", "mail", {"subject": "Plan 9", "to": "al@b.org"}),
    ],
)
def test_a_call_goes_to_the_fitting_tool_with_the_values_of_the_prompt(sim, prompt, name, value):
    assert called(sim, prompt) == (name, value)


def test_a_length_is_met_in_text_and_in_input(sim):
    assert len(msglab.record(sim.client(), **ask("Zzz in 600 words.")).text.split()) == 600
    _, poem = called(sim, "Write a poem of 100 lines to sea.txt.")
    assert (poem["filename"], len(poem["lines"])) == ("sea.txt", 100)
    assert len(called(sim, "Publish a 300-word essay.")[1]["body"].split()) == 300


def test_an_absurd_length_is_cut_by_max_tokens(sim):
    reply = sim.client().messages.create(**ask("Zzz in 999999999999 words.", max_tokens=500))
    assert reply.stop_reason == "max_tokens"


def test_text_says_what_it_is_and_what_reached_it(sim):
    png = io.BytesIO()
    Image.new("RGB", (8, 8)).save(png, "PNG")
    data = base64.b64encode(png.getvalue()).decode()
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
    result = {"type": "tool_result", "tool_use_id": "t", "content": [image]}
    messages = [
        {"role": "user", "content": "I am Bob."},
        {"role": "assistant", "content": "Hello."},
        {"role": "user", "content": "Show me."},
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "t", "name": "save", "input": {}}],
        },
        {"role": "user", "content": [result]},
    ]
    request = ask(messages=messages, system="Be a pirate.", tools=[BUFFERED])
    words = msglab.record(sim.client(), **request).text
    for part in ("stand-in", "Be a pirate.", "5 turns", "I am Bob.", "Show me.", "[image]"):
        assert part in words


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


class Line(pydantic.BaseModel):
    sku: str = pydantic.Field(pattern=r"^[A-Z]{2}-\d{3}$")
    size: Size
    stars: int = pydantic.Field(ge=1, le=5)


class Order(pydantic.BaseModel):
    day: datetime.date
    lines: list[Line] = pydantic.Field(min_length=4)
    share: float = pydantic.Field(gt=0, lt=1)
    note: str | None = pydantic.Field(max_length=10)


def test_parse_gets_json_that_passes_the_bounds_which_the_sdk_moved(sim):
    request = ask("Extract: 40 large, on 2027-02-03.")
    order = sim.client().messages.parse(**request, output_format=Order).parsed_output
    assert (order.day, order.lines[0].size) == (datetime.date(2027, 2, 3), Size.LARGE)


class Invoice(pydantic.BaseModel):
    id: pydantic.UUID4
    due: datetime.date
    total: decimal.Decimal
    tax: decimal.Decimal | None
    line: tuple[int, str]


@pytest.mark.parametrize("seed", range(5))
def test_parse_gets_json_for_types_that_the_schema_only_hints_at(seed):
    client = msglab.Simulator(seed, realtime=False).client()
    reply = client.messages.parse(**ask("Due 2026-02-30: 4.50"), output_format=Invoice)
    assert reply.parsed_output.total == decimal.Decimal("4.5")


def test_the_tool_runner_works_as_it_comes(sim):
    @anthropic.beta_tool
    def add(a: int, b: int) -> str:
        """Add two numbers."""
        return str(a + b)

    reply = sim.client().beta.messages.tool_runner(**ask("2 and 40", tools=[add])).until_done()
    assert "“42”" in reply.content[-1].text


def test_a_notebook_cell_gets_one_line_for_its_stand_in_calls(sim, monkeypatch):
    shown = []
    shell = SimpleNamespace(execution_count=-1, display_pub=SimpleNamespace(publish=shown.append))
    monkeypatch.setattr("IPython.get_ipython", lambda: shell)
    create = sim.client().messages.create
    create(**ask())
    assert shown == []
    for cell in (-1, -1, -2):
        shell.execution_count = cell
        create(**ask(tools=[BUFFERED]))
    assert len(shown) == 2 and "call of save is a stand-in" in shown[0]["text/plain"]
