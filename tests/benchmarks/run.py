"""The figures of docs/benchmarks.md and the cost in docs/live.md.

    uv run --extra test python tests/benchmarks/run.py [NAME...]

Each ratio's two sides are measured in turn in one process, and the best of several runs is kept.
"""

import json
import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import anthropic
import httpx2
import nbformat
from matplotlib.backends.backend_agg import FigureCanvasAgg
from measure import best, peak, report

import msglab
from msglab import views
from msglab.course import editions
from msglab.course.cases import ask, call, reply, tool
from msglab.course.kernel import execute
from msglab.course.run import WORKERS

sys.path.insert(0, str(Path(__file__).parents[1]))
from loopback import serve

LINE = "The harbour dwindles, lamp by lamp, to a shine."
FILE = tool("make_file")
FILE["input_schema"]["properties"] = {
    "lines": {"type": ["array", "string"], "items": {"type": "string"}}
}
REQUEST = ask(tools=[FILE], max_tokens=128_000)


def canned(frames):
    """A client whose every request gets these bytes, a frame at a time."""
    headers = {"content-type": "text/event-stream"}
    transport = httpx2.MockTransport(
        lambda _: httpx2.Response(200, headers=headers, content=iter(frames))
    )
    http = anthropic.DefaultHttpxClient(transport=transport, trust_env=False)
    return anthropic.Anthropic(api_key="canned", base_url="http://canned.invalid", http_client=http)


def frames_of(sim, request):
    with sim.client().messages.with_streaming_response.create(**request, stream=True) as response:
        return list(response.iter_bytes())


def lines(size):
    return [LINE] * (size // (len(LINE) + 4))


def tool_stream(value):
    """A client that streams one call with this input, in 20-byte fragments."""
    sim = msglab.Simulator(realtime=False)
    sim.queue(reply(call("make_file", {})))
    frames, raw = frames_of(sim, REQUEST), json.dumps({"lines": value})
    for at in range(0, len(raw), 20):
        delta = {"type": "input_json_delta", "partial_json": raw[at : at + 20]}
        data = json.dumps({"type": "content_block_delta", "index": 0, "delta": delta})
        frames.insert(-3, f"event: content_block_delta\ndata: {data}\n\n".encode())
    return canned(frames)


def verdict(client):
    assert msglab.record(client, **REQUEST).tool_inputs[0].runnable


def iterate(client, request=REQUEST):
    for _ in client.messages.create(**request, stream=True):
        pass


def reading():
    client = tool_stream(lines(400_000))

    def helper():
        with client.messages.stream(**REQUEST) as stream:
            stream.get_final_message()

    def raw():
        for _ in anthropic.Stream.raw_events(
            client.messages.create(**REQUEST, stream=True).response
        ):
            pass

    ours, slow, bare, floor = best(lambda: verdict(client), helper, lambda: iterate(client), raw)
    report("messages.stream() against record, 400 KB", slow, ours)
    report("record against bare iteration", ours, bare)
    report("raw_events alone against bare iteration", floor, bare)


def scaling():
    for shape, make in {"array": lines, "string": lambda size: " ".join(lines(size))}.items():
        large, small = (partial(verdict, tool_stream(make(size))) for size in (1_000_000, 100_000))
        # Ten small runs a round: the best of many short runs would catch the machine's best moment.
        one, ten = best(large, lambda small=small: [small() for _ in range(10)], rounds=7)
        report(f"record, 1 MB against 100 KB, {shape}", one, ten / 10)
        report("  peak memory", peak(large) / 1e6, peak(small) / 1e6, "MB")


def simulating():
    for mode, eager in (("buffered", False), ("fine-grained", True)):
        request = REQUEST | {"tools": [FILE | {"eager_input_streaming": eager}]}

        def loaded():
            sim = msglab.Simulator(realtime=False)
            sim.queue(reply(call("make_file", {"lines": lines(200_000)})))
            return sim

        frames, clients = frames_of(loaded(), request), [loaded().client() for _ in range(7)]
        runs = [
            lambda c=clients, r=request: iterate(c.pop(), r),
            partial(iterate, canned(frames), request),
        ]
        rates = (len(frames) / seconds for seconds in best(*runs, rounds=7))
        report(f"simulator against canned bytes, {mode}", *rates, "events/s")


def pacing():
    def times(realtime):
        sim = msglab.Simulator(realtime=realtime, tokens_per_second=300)
        client, request = (
            sim.client(),
            ask(tools=[FILE | {"eager_input_streaming": True}], max_tokens=9000),
        )
        msglab.record(client, **ask())  # the first request also imports half of the SDK
        sim.queue(reply(call("make_file", {"lines": lines(10_000)})))
        begun = sim.clock.now()
        trace = msglab.record(client, **request)
        return [event.t - (sim.attempts[-1].sent - begun) for event in trace.events]

    planned = times(False)
    errors = [1000 * abs(real - plan) for real, plan in zip(times(True), planned, strict=True)]
    first, last = sorted(errors[:100])[50], sorted(errors[-100:])[50]
    p99 = sorted(errors)[int(0.99 * len(errors))]
    print(
        f"pacing, {len(errors)} events over {planned[-1]:.1f} s: p99 error {p99:.2f} ms;", end=" "
    )
    print(f"median {first:.2f} ms in the first hundred, {last:.2f} ms in the last")


def replaying():
    sim = msglab.Simulator(realtime=False)
    sim.queue(reply(call("make_file", {"lines": lines(215_000)})))
    trace = msglab.record(
        sim.client(), **REQUEST | {"tools": [FILE | {"eager_input_streaming": True}]}
    )
    panel = views.replay(trace)
    slider = panel.widget.children[1].children[1]

    def hundred_frames():
        for i in range(100):
            slider.value = slider.max * i // 100

    redraw, frames = best(FigureCanvasAgg(panel.still.figure).draw, hundred_frames)
    report(
        f"redrawing against a replay frame, {len(trace.tool_inputs[0].fragments)} fragments",
        redraw,
        frames / 100,
    )


def running():
    imports = "import anthropic, dotenv, ipywidgets, jsonschema, matplotlib.figure, pandas"

    def bare_kernel(_):
        cells = [nbformat.v4.new_code_cell(imports)]
        assert execute(nbformat.v4.new_notebook(cells=cells), os.environ) is None

    def baseline():
        with ThreadPoolExecutor(WORKERS) as pool:
            list(pool.map(bare_kernel, editions.lessons()))

    def course():
        subprocess.run([sys.executable, "-m", "msglab", "run"], check=True, capture_output=True)

    report("msglab run against bare kernels", *best(course, baseline, rounds=2))


def memory():
    """Linux only: the kernel's own high-water mark, with every exercise solved."""
    for lesson in editions.lessons():
        notebook = editions.solved(lesson)
        probe = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        notebook.cells.append(nbformat.v4.new_code_cell(probe))
        assert execute(notebook, os.environ) is None
        print(
            f"{lesson}: peak {int(notebook.cells[-1].outputs[0].text) * 1.024 / 1000:.0f} MB",
            flush=True,
        )


def batches():
    def batch(size):
        sim = msglab.Simulator(realtime=False)
        api = sim.client().messages.batches
        id = api.create(requests=[{"custom_id": f"r{i}", "params": ask()} for i in range(size)]).id
        sim.advance(60)
        assert sum(1 for _ in api.results(id)) == size

    runs = [lambda: batch(10_000), lambda: batch(1_000)]
    report("a batch of 10,000 against 1,000", *best(*runs, rounds=3))
    report("  peak memory", *(peak(run) / 1e6 for run in runs), "MB")


def cost():
    """What one live pass sends, priced by the table. The tokens are the simulator's estimates."""
    with serve() as (sim, live):
        for lesson in editions.lessons():
            assert execute(editions.blank(lesson), os.environ | live) is None
    output = sum(usage["output_tokens"] for usage in sim.usages)
    sent = sum(
        n for usage in sim.usages for key, n in usage.items() if key.endswith("input_tokens")
    )
    dollars = sum(msglab.cost(usage, msglab.MODEL) for usage in sim.usages)
    print(
        f"one live pass: {len(sim.usages)} replies, {sent:,} tokens in, {output:,} out, USD {dollars:.4f}"
    )


if __name__ == "__main__":
    every = [reading, scaling, simulating, pacing, replaying, batches, running, memory, cost]
    print(
        f"Python {platform.python_version()}, anthropic {anthropic.__version__}, {os.cpu_count()} cores"
    )
    for benchmark in [globals()[name] for name in sys.argv[1:]] or every:
        benchmark()
