import json
from pathlib import Path

import pytest

from msglab import read_tool_input

CASES = json.loads((Path(__file__).parents[1] / "cases/tool-inputs.json").read_bytes())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_each_case_however_it_is_split(case):
    raw = "".join(case["fragments"])
    halves = [[raw[:at], "", raw[at:]] for at in range(len(raw) + 1)]
    fields = read_tool_input(raw).fields
    for fragments in [case["fragments"], raw, iter(raw), *halves]:
        read = read_tool_input(fragments, case["stop_reason"], case.get("schema"))
        assert (read.status, read.runnable, read.raw) == (case["expect"], case["run"], raw)
        assert bool(read.problem) == (read.status != "complete")
        assert [field[:2] for field in read.fields] == [field[:2] for field in fields]
        assert case.get("warn") in (read.warnings or [None]) or read.status != "complete"
        for key in case.keys() & {"value", "offset", "open_string"}:
            assert getattr(read, key) == case[key]
        if read.status in ("truncated", "invalid"):
            assert read.value is None


@pytest.mark.parametrize(
    ("raw", "schema", "problem"),
    [
        ("[1, 2]", None, "should be an object, but is of type array"),
        ("12", None, "should be an object, but is of type number"),
        ('{"a": "[1]"}', {"properties": {"a": {"type": "array"}}}, "a should be of type array"),
        ("{}", {"required": ["title"]}, "'title' is a required property"),
        ("{}", {"$ref": "#/$defs/absent"}, "schema could not be applied"),
        ("{}", {"$ref": "#"}, "schema could not be applied"),
        ('{"a": "one\ntwo"}', None, "offset 10, '\\n': a raw control character"),
        ('{"보": "\\리"}', None, "offset 8, '리': a bad escape"),
        (" ", None, "unfinished after 1 characters; stop_reason is tool_use"),
    ],
)
def test_the_problem_names_its_cause(raw, schema, problem):
    read = read_tool_input(raw, "tool_use", schema)
    assert problem in read.problem and not read.runnable


def test_a_mismatch_does_not_repeat_a_long_input():
    schema = {"properties": {"a": {"maxLength": 3}}}
    problem = read_tool_input(json.dumps({"a": "x" * 9000}), "tool_use", schema).problem
    assert len(problem) < 300 and "too long" in problem


def test_one_wrong_item_in_a_list_of_strings_is_found():
    schema = {"properties": {"lines": {"type": "array", "items": {"type": "string"}}}}
    read = read_tool_input('{"lines": ["a", 2, "c"]}', "tool_use", schema)
    assert read.problem == "lines[1] should be of type string, but is of type number."
