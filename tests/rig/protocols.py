"""The model APIs' wire formats: a turn as streamed events, and a request as its texts."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    """A string `input` makes a freeform ("custom") call, which only Responses has."""

    name: str
    input: Json | str
    namespace: str | None = None


@dataclass(frozen=True)
class Text:
    """One piece of text in a request. `role` is the message's role, or "tool" for a tool result."""

    role: str
    text: str


Turn = Sequence[ToolCall] | str  # calls made in parallel, or a closing message


def _strings(content: list[Json] | str | None, role: str) -> Iterator[Text]:
    if isinstance(content, str):
        yield Text(role, content)
        return
    for block in content or []:
        if block.get("type") == "tool_result":
            yield from _strings(block.get("content"), "tool")
        elif "functionResponse" in block:
            values = block["functionResponse"]["response"].values()
            yield from (Text("tool", str(value)) for value in values)
        elif isinstance(block.get("text"), str):
            yield Text(role, block["text"])


def texts(request: Json) -> list[Text]:
    """The conversation text of a request, without the model's own words or the system prompt."""
    found: list[Text] = []
    for item in request.get("messages") or request.get("input") or request.get("contents") or []:
        if "output" in item:
            found += _strings(item["output"], "tool")
        elif item.get("role") not in (None, "assistant", "model"):
            found += _strings(item.get("content") or item.get("parts"), item["role"])
    return found


def offers_tools(request: Json) -> bool:
    inline = (item.get("tools") for item in request.get("input") or [])
    return bool(request.get("tools")) or any(inline)


def _messages_events(turn: Turn, tag: str, model: str) -> Iterator[Json]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{tag}", "type": "message", "role": "assistant", "model": model}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    blocks: list[tuple[Json, Json]]
    if isinstance(turn, str):
        blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": turn})]
    else:
        blocks = [
            (
                {"type": "tool_use", "id": f"toolu_{tag}_{n}", "name": call.name, "input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(call.input)},
            )
            for n, call in enumerate(turn)
        ]
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "end_turn" if isinstance(turn, str) else "tool_use"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _responses_item(call: ToolCall, call_id: str) -> Json:
    item = {"id": f"fc_{call_id}", "call_id": call_id, "name": call.name, "status": "completed"}
    if call.namespace:
        item["namespace"] = call.namespace
    if isinstance(call.input, str):
        return {**item, "type": "custom_tool_call", "input": call.input}
    return {**item, "type": "function_call", "arguments": json.dumps(call.input)}


def _responses_events(turn: Turn, tag: str, model: str) -> Iterator[Json]:
    response = {"id": f"resp_{tag}", "model": model, "created_at": 0}
    yield {"type": "response.created", "response": response}
    items: list[Json]
    if isinstance(turn, str):
        content = [{"type": "output_text", "text": turn}]
        items = [{"type": "message", "id": f"msg_{tag}", "role": "assistant", "content": content}]
    else:
        items = [_responses_item(call, f"call_{tag}_{n}") for n, call in enumerate(turn)]
    for index, item in enumerate(items):
        yield {"type": "response.output_item.added", "output_index": index, "item": item}
        if isinstance(turn, str):
            place = {"output_index": index, "item_id": item["id"]}
            yield {"type": "response.output_text.delta", **place, "delta": turn}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    yield {"type": "response.completed", "response": {**response, "output": items, "usage": usage}}


def _completions_events(turn: Turn, tag: str, model: str) -> Iterator[Json]:
    delta: Json = {"role": "assistant"}
    if isinstance(turn, str):
        delta["content"] = turn
    else:
        functions = [{"name": call.name, "arguments": json.dumps(call.input)} for call in turn]
        delta["tool_calls"] = [
            {"index": n, "id": f"call_{tag}_{n}", "type": "function", "function": function}
            for n, function in enumerate(functions)
        ]
    reason = "stop" if isinstance(turn, str) else "tool_calls"
    choice = {"index": 0, "delta": delta, "finish_reason": reason}
    yield {"id": tag, "object": "chat.completion.chunk", "model": model, "choices": [choice]}


def _gemini_events(turn: Turn, tag: str, model: str) -> Iterator[Json]:
    parts: list[Json]
    if isinstance(turn, str):
        parts = [{"text": turn}]
    else:
        parts = [{"functionCall": {"name": call.name, "args": call.input}} for call in turn]
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
    yield {"candidates": [candidate], "usageMetadata": usage, "responseId": tag}


# By the last word of the request's path.
PROTOCOLS: dict[str, Callable[[Turn, str, str], Iterator[Json]]] = {
    "messages": _messages_events,
    "responses": _responses_events,
    "completions": _completions_events,
    "streamGenerateContent": _gemini_events,
}
