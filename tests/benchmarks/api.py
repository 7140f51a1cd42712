"""How soon a prompt that is far too long is refused, and whether one accent changes that."""

import contextlib
from functools import partial

import anthropic
from measure import best, report

import msglab


def request(megabytes, start):
    prompt = start + "word " * (megabytes * 200_000)
    messages = [{"role": "user", "content": prompt}]
    return {"model": "claude-haiku-5-5", "max_tokens": 10, "messages": messages}


def send(body):
    with contextlib.suppress(anthropic.BadRequestError):
        msglab.Simulator(realtime=False).client().messages.create(**body)
        raise AssertionError("The prompt was accepted.")


def refusing():
    for megabytes in (30, 120):
        bodies = request(megabytes, "é"), request(megabytes, "e")
        for name, refuse in [("check_request", msglab.check_request), ("the simulator", send)]:
            times = best(*(partial(refuse, body) for body in bodies), rounds=2)
            report(f"{name}, {megabytes} MB with one accent against none", *times)


if __name__ == "__main__":
    refusing()
