"""What a tap costs: python tests/benchmarks/tapping.py

In all cases but one, replies come at once, so that no waiting hides the cost.
A tap without a folder parses when its traces are asked for, which is not timed.
"""

import gc
import sys
import tempfile
from functools import partial

from measure import best, report
from reading import REQUEST, canned, frames_of, iterate, lines

import msglab


def create(client):
    client.messages.create(**REQUEST)


def repeat(call, client, times):
    for _ in range(times):
        call(client)


def simulated():
    return msglab.Simulator(realtime=False).client()


def paced():
    sim = msglab.Simulator()
    sim.queue(*[{"content": "Done."}] * 21)
    return sim.client()


def whole_reply():
    response = simulated().messages.with_raw_response.create(**REQUEST).http_response
    return canned([response.content], "application/json")


def overhead():
    cases = {
        "create, canned": (create, whole_reply(), 100),
        "create, simulator": (create, simulated(), 50),
        "create, simulator in real time": (create, paced(), 1),
        "2 KB streamed, canned": (iterate, canned(frames_of(lines(2_000))), 20),
        "100 KB streamed, canned": (iterate, canned(frames_of(lines(100_000))), 1),
    }
    for name, (call, client, times) in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            taps = [msglab.Tap(), msglab.Tap(folder)]
            clients = [client, *(client.with_middleware(tap) for tap in taps)]
            runs = [partial(repeat, call, each, times) for each in clients]
            plain, kept, saved = (seconds / times for seconds in best(*runs, rounds=7))
        report(f"tapped against untapped, {name}", kept, plain)
        report("  with a folder", saved, plain)


def memory():
    with tempfile.TemporaryDirectory() as folder:
        client, blocks = whole_reply().with_middleware(msglab.Tap(folder)), []
        for times in (1_000, 9_000):
            repeat(create, client, times)
            gc.collect()
            blocks.append(sys.getallocatedblocks())
    report("memory with a folder, after 10,000 calls against 1,000", blocks[1], blocks[0], "blocks")


if __name__ == "__main__":
    overhead()
    memory()
