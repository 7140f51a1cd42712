"""A stand-in for Ollama on loopback: chat completions, and the few routes of its own that we use.

As a program, it is `ollama serve`.
"""

import json
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


def chunks(text, finish="stop", field="content", **usage):
    deltas = [{"delta": {field: text[i : i + 5]}} for i in range(0, len(text), 5)]
    events = [{"choices": [delta]} for delta in [*deltas, {"delta": {}, "finish_reason": finish}]]
    events.append({"choices": [], "usage": usage})
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n"


SILENCE = object()  # an answer that never comes


class FakeOllama(ThreadingHTTPServer):
    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.models, self.context = ["tiny:latest"], 4096
        self.answers = []  # each is the model's text, SILENCE, or (status, body)
        self.chats = []
        self.asked, self.hung_up = threading.Event(), threading.Event()


@contextmanager
def serving():
    with FakeOllama() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/v1/models":
            self.send(200, {"data": [{"id": name} for name in self.server.models]})
        elif self.path == "/api/ps":
            loaded = {"name": "tiny:latest", "context_length": self.server.context}
            self.send(200, {"models": [loaded]})
        else:
            self.send(404, "404 page not found")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path == "/v1/chat/completions":
            self.chat(body)
        elif self.path == "/api/pull":
            self.pull(body["model"])
        elif self.path == "/api/chat" and len(str(body).split()) > self.server.context:
            self.send(400, {"error": "the input length exceeds the context length"})
        else:
            self.send(200, {})

    def chat(self, body):
        self.server.chats.append(body)
        answer = self.server.answers.pop(0)
        self.server.asked.set()
        if answer is SILENCE:
            self.rfile.read(1)
            self.server.hung_up.set()
        else:
            self.send(*(answer if isinstance(answer, tuple) else (200, chunks(answer))))

    def pull(self, name):
        steps = [{"status": "pulling", "total": 2 * 10**9, "completed": n * 10**9} for n in (1, 2)]
        steps.append({"status": "success"})
        if name == "unknown":
            steps = [{"error": "file does not exist"}]
        else:
            self.server.models.append(name)
        self.send(200, "".join(json.dumps(step) + "\n" for step in steps))

    def send(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *args):
        pass


if __name__ == "__main__":
    server = FakeOllama(urlsplit(os.environ["OLLAMA_HOST"]).port)
    server.answers.append("Hello.")
    server.serve_forever()
