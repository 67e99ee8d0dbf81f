"""A model server on loopback that answers at once, so that a benchmark times the client alone.

It speaks Ollama's API and OpenAI's, and sends each response in a single write.
"""

import json
import socketserver
import threading
from collections.abc import Callable
from typing import Any

MODEL = "scripted:latest"
LISTING = {
    "name": MODEL,
    "model": MODEL,
    "size": 1_000_000_000,
    "digest": "0" * 64,
    "modified_at": "2025-01-01T00:00:00Z",
    "details": {"format": "gguf", "family": "llama", "parameter_size": "4.0B", "quantization_level": "Q4_K_M"},
}
FIXED: dict[str, Any] = {
    "/api/version": {"version": "0.24.0"},
    "/api/tags": {"models": [LISTING]},
    "/api/ps": {"models": [{**LISTING, "context_length": 32768, "size_vram": 0}]},
    "/api/show": {
        **LISTING,
        "capabilities": ["completion", "tools"],
        "model_info": {"general.architecture": "llama", "llama.context_length": 32768},
    },
}


class ScriptedServer(socketserver.ThreadingTCPServer):
    """Gives `answer` to every chat request, and counts them in `chats`."""

    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Connection)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.answer = ""
        self.next_answer: Callable[[], str] = lambda: self.answer
        self.pages: dict[str, tuple[str, str]] = {}
        self.chats = 0
        self.last_chat = b""
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def respond(self, path: str, body: bytes) -> tuple[int, str, str]:
        """The status, content type and body."""
        if page := self.pages.get(path.partition("?")[0]):
            return 200, *page
        if path in FIXED:
            return 200, "application/json", json.dumps(FIXED[path])
        if path not in ("/api/chat", "/v1/chat/completions"):
            return 404, "text/plain", "not found"
        self.chats += 1
        self.last_chat = body
        request = json.loads(body)
        message = {"role": "assistant", "content": self.next_answer()}
        if path == "/api/chat":
            last = {"model": MODEL, "done": True, "done_reason": "stop", "prompt_eval_count": 9, "eval_count": 9}
            if not request.get("stream", True):
                return 200, "application/json", json.dumps({**last, "message": message})
            lines = [
                {"model": MODEL, "done": False, "message": message},
                {**last, "message": {**message, "content": ""}},
            ]
            return 200, "application/x-ndjson", "".join(json.dumps(line) + "\n" for line in lines)
        if not request.get("stream"):
            return 200, "application/json", completion("chat.completion", message=message, finish_reason="stop")
        events = [
            completion("chat.completion.chunk", delta=message, finish_reason=None),
            completion("chat.completion.chunk", delta={}, finish_reason="stop"),
            "[DONE]",
        ]
        return 200, "text/event-stream", "".join(f"data: {event}\n\n" for event in events)


def completion(kind: str, **choice: object) -> str:
    return json.dumps({"id": "chat", "object": kind, "created": 0, "model": MODEL, "choices": [{"index": 0, **choice}]})


class Connection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True
    server: ScriptedServer

    def handle(self) -> None:
        try:
            while request_line := self.rfile.readline():
                length = 0
                while header := self.rfile.readline().strip().lower():
                    if header.startswith(b"content-length:"):
                        length = int(header.partition(b":")[2])
                status, kind, body = self.server.respond(request_line.split()[1].decode(), self.rfile.read(length))
                head = f"HTTP/1.1 {status} Scripted\r\ncontent-type: {kind}\r\ncontent-length: {len(body)}\r\n\r\n"
                self.wfile.write((head + body).encode())
        except ConnectionError:
            pass  # A client may leave as soon as it has what it needs.
