"""A model that gives one fixed reply, in the protocols that the clients speak."""

import http.server
import json
import threading
import uuid

REFUSALS = {
    400: ("invalid_request_error", "The prompt is too long for the model's context window."),
    401: ("authentication_error", "That key is not one of ours."),
    429: ("rate_limit_error", "Rate limit reached. Come back tomorrow."),
}


def anthropic(text, call, uid):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{uid}", "name": call["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": call["arguments"]}
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {"id": f"msg_{uid}", "type": "message", "role": "assistant", "model": "stand-in"}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}


def responses(text, call, uid):
    content = [{"type": "output_text", "text": text}]
    item = {"type": "message", "id": f"msg_{uid}", "role": "assistant", "content": content}
    if call:
        item = {"type": "function_call", "call_id": f"call_{uid}", **call}
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    yield {"type": "response.created", "response": {"id": f"resp_{uid}"}}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": {"id": f"resp_{uid}", "usage": usage}}


def chat(text, call, uid):
    delta = {"content": text}
    if call:
        delta = {"tool_calls": [{"index": 0, "id": uid, "type": "function", "function": call}]}
    for part, end in ({"role": "assistant", **delta}, None), ({}, "tool_calls" if call else "stop"):
        yield {"id": uid, "choices": [{"index": 0, "delta": part, "finish_reason": end}]}


def gemini(text, call, uid):
    part = {"text": text}
    if call:
        part = {"functionCall": {"name": call["name"], "args": json.loads(call["arguments"])}}
    answer = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    yield {"candidates": [answer], "responseId": uid, "usageMetadata": {"promptTokenCount": 5000}}


class Model(http.server.ThreadingHTTPServer):
    """Answers `reply`, after making `call`, or each of a list of calls.

    `requests` holds every body.
    A `reply` that is one of the statuses in REFUSALS is answered to every request.
    """

    def __init__(self, reply, call=None, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.reply, self.requests = reply, []
        self.calls = list(call) if isinstance(call, list) else [call]
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(http.server.BaseHTTPRequestHandler):
    PROTOCOLS = {"/messages": anthropic, "/responses": responses, "/chat/completions": chat}
    PROTOCOLS |= {":streamGenerateContent": gemini, ":generateContent": gemini}

    def log_message(self, *_):
        pass

    def refuse(self, status, kind, message):
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.end_headers()
        error = {"type": kind, "code": status, "message": message}
        self.wfile.write(json.dumps({"type": "error", "error": error}).encode())

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        model, path, call = self.server, self.path.split("?")[0], None
        model.requests.append(body)
        speak = next((f for end, f in self.PROTOCOLS.items() if path.endswith(end)), None)
        if not speak:
            self.send_error(404)
            return
        if model.reply in REFUSALS:
            self.refuse(model.reply, *REFUSALS[model.reply])
            return
        if body.get("tools") == [{"functionDeclarations": []}]:  # as Google's servers do
            self.refuse(400, "INVALID_ARGUMENT", "tools[0].tool_type: must have one field")
            return
        if body.get("tools") and model.calls:  # side requests, such as for a title, offer none
            call = model.calls.pop(0)
        stream = not path.endswith(":generateContent")
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if stream else "application/json")
        self.end_headers()
        for event in speak(model.reply, call, uuid.uuid4().hex):
            name, data = f"event: {event['type']}\n" if "type" in event else "", json.dumps(event)
            self.wfile.write((f"{name}data: {data}\n\n" if stream else data).encode())
