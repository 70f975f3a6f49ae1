"""A stand-in for a model, on loopback. It makes the calls that it is given, and keeps the requests that reach it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import Any

PORT = 8099
URL = f"http://127.0.0.1:{PORT}"
Call = tuple[str, Any]


class Standin(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", PORT), _Handler)
        self.numbers = count()
        self.script([])
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def script(self, calls: list[Call], answer: str = "Done.") -> None:
        """Start afresh: make these calls, one for each request that offers tools, and then give this answer."""
        self.calls, self.answer = list(calls), answer
        self.requests: list[str] = []


def _as_anthropic(model: str, number: int, call: Call | None, answer: str) -> list[dict[str, Any]]:
    usage = {"input_tokens": 10, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": model, "content": []}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": answer}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def _as_openai(number: int, call: Call | None, answer: str) -> list[dict[str, Any]]:
    """Codex's models call a tool by writing JavaScript for `exec`."""
    content = [{"type": "output_text", "text": answer}]
    item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}
    if call:
        code = f"text(await tools.{call[0]}({json.dumps(call[1])}))"
        item = {"type": "custom_tool_call", "call_id": f"call_{number}", "name": "exec", "input": code}
    usage = {"input_tokens": 10, "output_tokens": 1, "total_tokens": 11}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]


def _as_gemini(answer: str) -> list[dict[str, Any]]:
    return [{"candidates": [{"content": {"role": "model", "parts": [{"text": answer}]}, "finishReason": "STOP"}]}]


class _Handler(BaseHTTPRequestHandler):
    server: Standin

    def do_POST(self) -> None:
        body, standin = json.loads(self.rfile.read(int(self.headers["content-length"]))), self.server
        if "count_tokens" in self.path:
            self._reply("application/json", '{"input_tokens": 10}')
            return
        is_a_turn = bool(body.get("tools")) or "input" in body  # the others ask for a title, or the like
        call = standin.calls.pop(0) if is_a_turn and standin.calls else None
        if is_a_turn:
            standin.requests.append(json.dumps(body, ensure_ascii=False))
        if "/messages" in self.path:
            events = _as_anthropic(body["model"], next(standin.numbers), call, standin.answer)
        elif "/responses" in self.path:
            events = _as_openai(next(standin.numbers), call, standin.answer)
        else:
            events = _as_gemini(standin.answer)
        named = ((f"event: {each['type']}\n" if "type" in each else "", json.dumps(each)) for each in events)
        self._reply("text/event-stream", "".join(f"{name}data: {data}\n\n" for name, data in named))

    def _reply(self, kind: str, text: str) -> None:
        self.send_response(200)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: Any) -> None:
        pass
