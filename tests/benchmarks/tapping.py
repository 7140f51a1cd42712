"""What a tap costs: python tests/benchmarks/tapping.py

In all cases but one, replies come at once, so that no waiting hides the cost. A middleware that
does nothing is timed too, since no tap can cost less than that. Traces are parsed when they are
read, which is timed apart.
"""

import gc
import sys
import tempfile
import zlib
from functools import partial

from measure import best, paired, report
from reading import REQUEST, canned, coalesced, frames_of, helper, iterate, lines

import msglab

HANDBOOK = (msglab.DATA / "documents" / "handbook.md").read_text(encoding="utf-8")


def create(client):
    client.messages.create(**REQUEST)


def create_with_a_long_prompt(client):
    client.messages.create(**REQUEST, system=(HANDBOOK * 100)[:100_000])


def nothing(request, call_next):
    return call_next(request)


def simulated():
    return msglab.Simulator(realtime=False).client()


def paced():
    sim = msglab.Simulator()
    sim.queue(*[{"content": "Done."}] * 28)
    return sim.client()


def whole_reply():
    response = simulated().messages.with_raw_response.create(**REQUEST).http_response
    return canned([response.content], "application/json")


def zipped(frames):
    packer = zlib.compressobj(wbits=31)
    chunks = [packer.compress(frame) + packer.flush(zlib.Z_SYNC_FLUSH) for frame in frames]
    return canned([*chunks, packer.flush()], encoding="gzip")


def overhead():
    short, long = frames_of(lines(2_000)), frames_of(lines(100_000))
    cases = {
        "create, simulator in real time": (create, paced(), 7),
        "create, simulator": (create, simulated(), 500),
        "create with a 100 KB prompt, simulator": (create_with_a_long_prompt, simulated(), 100),
        "streamed, simulator": (iterate, simulated(), 300),
        "100 KB streamed, canned": (iterate, canned(long), 40),
        "the same, coalesced": (iterate, canned(coalesced(long)), 40),
        "the same, gzip": (iterate, zipped(long), 40),
        "2 KB with stream(), canned": (helper, canned(short), 300),
        "2 KB streamed, canned": (iterate, canned(short), 500),
        "create, canned": (create, whole_reply(), 1000),
    }
    for name, (call, client, rounds) in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            tapped = map(client.with_middleware, (nothing, msglab.Tap(), msglab.Tap(folder)))
            runs = [partial(call, each) for each in (client, *tapped)]
            seconds, (empty, kept, saved) = paired(*runs, rounds=rounds)
        print(
            f"{name}: {1000 * seconds:.1f} ms; an empty middleware {empty:.2f}, "
            f"a tap {kept:.2f}, with a folder {saved:.2f}",
            flush=True,
        )


def loading():
    with tempfile.TemporaryDirectory() as folder:
        client, tap = canned(frames_of(lines(100_000))), msglab.Tap(folder)
        iterate(client.with_middleware(tap))
        load, call = best(lambda: tap.traces, partial(iterate, client))
    report("loading a tap's file of 100 KB streamed, against the untapped call", load, call)


def memory():
    with tempfile.TemporaryDirectory() as folder:
        client, blocks = whole_reply().with_middleware(msglab.Tap(folder)), []
        for times in (1_000, 9_000):
            for _ in range(times):
                create(client)
            gc.collect()
            blocks.append(sys.getallocatedblocks())
    report("memory with a folder, after 10,000 calls against 1,000", blocks[1], blocks[0], "blocks")


if __name__ == "__main__":
    overhead()
    loading()
    memory()
