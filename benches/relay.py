"""Passes a peer's requests on to the model's server, and keeps the model's own words from the last reply."""

import json
import re
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Relay(ThreadingHTTPServer):
    def __init__(self, target: str) -> None:
        super().__init__(("127.0.0.1", 0), Forward)
        self.url, self.target, self.reply = f"http://127.0.0.1:{self.server_address[1]}", target, ""
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Forward(BaseHTTPRequestHandler):
    server: Relay

    def forward(self) -> None:
        if not self.path.startswith("/"):
            return self.send_error(403)
        body = self.rfile.read(int(self.headers.get("content-length", 0))) or None
        if body and "chat" in self.path:
            # A peer sets no limit, and a reply that never ends would hold up every later one.
            asked = json.loads(body)
            asked.setdefault("options", {})["num_predict"] = asked["max_tokens"] = 200
            body = json.dumps(asked).encode()
        request = urllib.request.Request(self.server.target + self.path, body, {"content-type": "application/json"})
        with urllib.request.urlopen(request) as response:
            self.send_response(200)
            self.send_header("content-type", response.headers["content-type"])
            self.end_headers()
            for line in response:
                self.server.reply += "".join(map(json.loads, re.findall(rb'"content":("(?:[^"\\]|\\.)*")', line)))
                self.wfile.write(line)

    do_GET = do_POST = forward

    def log_message(self, *_: object) -> None:
        pass
