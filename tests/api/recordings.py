"""Reading the recorded exchanges that --traffic names."""

import json


def events(exchange):
    lines = exchange["response"].get("sse", "").split("\n")
    return [json.loads(line[5:]) for line in lines if line.startswith("data:")]


def usage_of(exchange):
    """The final usage of a message, or the answer of count_tokens; else {}."""
    answer = exchange["response"].get("body")
    if isinstance(answer, dict):
        return answer if "input_tokens" in answer else answer.get("usage", {})
    usage = {}
    for event in events(exchange):
        usage |= event.get("message", event).get("usage", {})
    return usage


def requests(traffic, status=200):
    """(name, body, exchange) for each request for a message or a count, those in batches too."""
    for name, exchange in traffic.items():
        body = exchange["request"]["body"]
        if body and exchange["response"]["status"] == status:
            for params in [r["params"] for r in body.get("requests", [])] or [body]:
                yield name, params, exchange
