"""The simulator behind a real socket, so that live mode can be tested without the real API."""

import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2

import msglab

KEY = "sk-test-not-a-real-key-0123456789"


class Served(msglab.Simulator):
    """Its own waits are skipped, but the time that a client waits counts: batches do end."""

    def __init__(self):
        super().__init__(realtime=False, batch_seconds=1)
        self.usages, self._last, self._lock = [], time.monotonic(), threading.Lock()

    def _generate(self, *args, **kwargs):
        head, generation, start = super()._generate(*args, **kwargs)
        self.usages.append(head["usage"] | {"output_tokens": generation.tokens})
        return head, generation, start

    def answer(self, request):
        with self._lock:
            self.advance(time.monotonic() - self._last)
            self._last = time.monotonic()
            response = self.transport.handle_request(request)
            return response, list(response.stream)


@contextmanager
def serve():
    """Yields the simulator, and the environment that sends live mode to it."""
    sim = Served()

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            if self.headers.get("authorization") != f"Bearer {KEY}":
                return self.send_error(401)
            url, headers = f"http://loopback{self.path}", self.headers.items()
            response, frames = sim.answer(
                httpx2.Request(self.command, url, headers=headers, content=body)
            )
            self.send_response(response.status_code)
            for name, value in response.headers.items():
                if name != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.writelines(frames)

        do_GET = do_POST = do_DELETE = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield (
                sim,
                {
                    "MSGLAB_BACKEND": "live",
                    "ANTHROPIC_API_KEY": KEY,
                    "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}",
                    "NO_PROXY": "127.0.0.1",
                    "no_proxy": "127.0.0.1",
                },
            )
        finally:
            server.shutdown()
