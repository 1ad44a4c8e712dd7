"""Stands in for mistral.rs, which needs gigabytes of weights."""

import json
from types import SimpleNamespace


def chunk(text, finish=None):
    choice = SimpleNamespace(delta=SimpleNamespace(content=text), finish_reason=finish)
    return SimpleNamespace(choices=[choice], usage=finish and SimpleNamespace(prompt_tokens=9, completion_tokens=2))


def writing(text, finish="stop"):
    return [*map(chunk, text), chunk(None, finish)]


class Engine:
    Which = SimpleNamespace(Plain=dict)
    ChatCompletionRequest = dict

    def __init__(self):
        self.loaded, self.requests, self.streams = [], [], []

    def Runner(self, which, **options):
        self.loaded.append(which["model_id"])
        self.options = options
        return self

    def send_chat_completion_request(self, request):
        self.requests.append(request)
        return self.streams.pop(0)


def calling(name, **arguments):
    return writing(f"<tool_call>{json.dumps([{'name': name, 'arguments': arguments}])}</tool_call>")
