"""A loopback stand-in for a model API that plays fixed scripts and records what it is sent."""

from __future__ import annotations

import json
import re
import threading
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

from protocols import PROTOCOLS, Json, Text, Turn, texts

FINAL_TEXT = "Done."


class Conversation:
    """Answers its n-th request with `turns[n]()`, and every later one with FINAL_TEXT."""

    def __init__(self, turns: Sequence[Callable[[], Turn]]) -> None:
        self.turns = turns
        self.requests: list[Json] = []

    def reply(self, request: Json) -> Turn:
        position = len(self.requests)
        self.requests.append(request)
        return self.turns[position]() if position < len(self.turns) else FINAL_TEXT

    def new_texts(self) -> list[list[Text]]:
        """For each request, the text that the request before it did not hold."""
        result: list[list[Text]] = []
        previous: list[Text] = []
        for current in map(texts, self.requests):
            old, fresh = Counter(previous), []
            for text in current:
                old[text] -= 1
                if old[text] < 0:
                    fresh.append(text)
            result.append(fresh)
            previous = current
        return result


class ScriptedModel:
    """`route` gives a request's conversation, or None for a side request such as a title."""

    def __init__(self, route: Callable[[Json], Conversation | None]) -> None:
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                events = PROTOCOLS.get(re.split("[/:]", self.path.split("?")[0])[-1])
                if events is None:
                    self.send_error(404)
                    return
                request = json.loads(body)
                conversation = route(request)
                turn = conversation.reply(request) if conversation else FINAL_TEXT
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
                for event in events(turn, uuid.uuid4().hex[:12], request.get("model", "")):
                    name = f"event: {event['type']}\n" if "type" in event else ""
                    self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

            def log_message(self, format: str, *args: object) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
