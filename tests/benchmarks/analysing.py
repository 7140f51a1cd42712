"""summarize and audit_cache on sessions of 250 and 1,000 requests. Linear is a ratio of 4."""

import dataclasses
import tempfile

from measure import best, report

import msglab

HANDBOOK = (msglab.DATA / "documents" / "handbook.md").read_text(encoding="utf-8")


def record_session(folder, requests):
    """Ten interleaved prompts. Half of them begin with a number that changes, and so miss."""
    simulator = msglab.Simulator(realtime=False)
    client = simulator.client().with_middleware(msglab.Tap(folder))
    for n in range(requests):
        desk = n % 10
        text = f"Desk {desk}, ticket {n if desk < 5 else 0}.\n{HANDBOOK}"
        simulator.queue({"content": "Noted, and thank you for writing. " * 5})
        with client.messages.stream(
            model=msglab.MODEL,
            max_tokens=200,
            system=[{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}],
            messages=[{"role": "user", "content": f"Question {n}?"}],
        ) as stream:
            stream.until_done()
    return client.middleware[-1].traces


def on_copies(function, traces):
    """A trace remembers what it has worked out, which a second round must not gain from."""
    return lambda: function([dataclasses.replace(trace) for trace in traces])


def analysing():
    with tempfile.TemporaryDirectory() as folder:
        traces = record_session(folder, 1000)
        for function in (msglab.summarize, msglab.audit_cache):
            times = best(on_copies(function, traces), on_copies(function, traces[:250]), rounds=2)
            report(f"{function.__name__}, 1,000 requests against 250", *times)
        (from_folder,) = best(lambda: msglab.audit_cache(folder), rounds=1)
        print(f"audit_cache, 1,000 requests read from a folder: {from_folder:.3g} s")


if __name__ == "__main__":
    analysing()
