"""Stop, pressed in real kernels."""

import os
import random
import re
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager
from sim import fake_ollama

pytestmark = pytest.mark.long

SETUP = """
sim = msglab.Simulator(tokens_per_second=150)
sim.queue(*[{"content": [{"type": "tool_use", "name": "save", "input": {"a": "Sea. " * 90}}]}] * 9)
request = {"model": msglab.MODEL, "max_tokens": 999, "thinking": {"type": "disabled"}}
request["messages"] = [{"role": "user", "content": "Go"}]
request["tools"] = [{"name": "save", "input_schema": {"type": "object"}}]
"""
CELLS = [
    SETUP,
    "trace = msglab.watch(sim.client(), **request)",
    "display(msglab.summarize(trace), trace.to_frame(), msglab.views.session_chart(trace))",
    "def rebuild(events): pass\ndisplay(msglab.check(rebuild), msglab.views.playground)",
]


class Kernel:
    def __init__(self, manager, client):
        self.manager, self.client = manager, client

    def run(self, code, presses=(), once_shown=None):
        """The cell's status, and each output. `presses` are the waits before each Stop.

        The status is read from the outputs, since ipykernel sends no reply if Stop lands in its
        own code, just after the cell.
        """
        sent, status, outputs = self.client.execute(code, stop_on_error=False), "ok", []
        while True:
            message = self.client.get_iopub_msg(timeout=120)
            if message["parent_header"].get("msg_id") != sent:
                continue
            outputs.append(str(message["content"]))
            if message["msg_type"] == "error":
                status = message["content"]["ename"]
            if message["content"].get("execution_state") == "idle":
                return status, outputs
            if presses and message["msg_type"] != "status" and (once_shown or "") in outputs[-1]:
                for wait in presses:
                    time.sleep(wait)
                    self.manager.interrupt_kernel()
                presses = ()


@contextmanager
def fresh_kernel():
    manager = KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    manager.start_kernel(env=os.environ | {"MSGLAB_DOTENV": "off"})
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(180)
        kernel = Kernel(manager, client)
        assert kernel.run("import msglab")[0] == "ok"
        yield kernel
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def last_state(outputs):
    states = re.findall(r"(Streaming|Interrupted|Ended): <output>", "".join(outputs))
    return states[-1] if states else None


@pytest.mark.parametrize("seed", range(int(os.environ.get("STOP_ROUNDS", "2"))))
def test_stop_at_random_moments_costs_nothing(seed):
    rng = random.Random(seed)
    with fresh_kernel() as kernel:
        for cell in CELLS:
            status, outputs = kernel.run(cell, presses=[rng.uniform(0.05, 2), 0.4])
            assert status in ("ok", "KeyboardInterrupt") and last_state(outputs) != "Streaming"
            assert kernel.run(cell)[0] == "ok"


def test_stop_while_it_streams_and_as_the_stream_ends():
    with fresh_kernel() as kernel:
        kernel.run(SETUP)
        status, outputs = kernel.run(CELLS[1], presses=[0], once_shown="Simulated")
        assert (status, last_state(outputs)) == ("KeyboardInterrupt", "Interrupted")
        assert kernel.run("import sys; assert 'matplotlib' not in sys.modules")[0] == "ok"
        status, outputs = kernel.run(CELLS[1], presses=[0.1], once_shown="Ended: <output>")
        assert (status, last_state(outputs)) == ("KeyboardInterrupt", "Ended")
        assert "Run this cell again" in outputs[-2] and "Traceback" not in outputs[-2]
        assert kernel.run(CELLS[1])[0] == "ok"


def test_stop_in_watch_ends_a_local_model_that_is_writing():
    with fake_ollama.serving() as server, fresh_kernel() as kernel:
        server.answers += [fake_ollama.SILENCE, "[]", "Again."]
        kernel.run(SETUP)
        kernel.run(f"sim = msglab.Simulator(author=msglab.LocalModel('tiny', {server.url!r}))")
        press = kernel.manager.interrupt_kernel
        threading.Thread(target=lambda: server.asked.wait(60) and press()).start()
        status, outputs = kernel.run(CELLS[1])
        assert (status, last_state(outputs)) == ("KeyboardInterrupt", "Interrupted")
        assert server.hung_up.wait(30)
        assert kernel.run(f"{CELLS[1]}\nassert trace.text == 'Again.'")[0] == "ok"


def test_an_import_ends_before_stop_is_raised_unless_it_hangs():
    Path("slow.py").write_text(
        "import time\nprint('loading', flush=True)\ntime.sleep(2)\n", "utf-8"
    )
    Path("hangs.py").write_text("print('loading', flush=True)\nwhile True: pass\n", "utf-8")
    with fresh_kernel() as kernel:
        status, outputs = kernel.run("import slow\nwent_on = 1", [0, 0.2], once_shown="loading\\n")
        assert status == "KeyboardInterrupt" and "Stopping as soon as" in "".join(outputs)
        checks = "import sys; assert 'slow' in sys.modules and 'went_on' not in dir()"
        assert kernel.run(f"{checks}; msglab.views.live.safe_stop.PATIENCE = 0")[0] == "ok"
        assert kernel.run("import hangs", [0, 1], once_shown="loading\\n")[0] == "KeyboardInterrupt"
