"""The form of request that a server accepts, learned from what it refuses."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from autoagent.core.command import Schema
from autoagent.model.endpoint import Endpoint
from autoagent.model.prompt_cache import OWN_SYSTEM

Message = dict[str, str]
FORMATS = ("json_schema", "json_object", "text")
YES_OR_NO = "yes or no"  # the name of a request for one token and its odds
OPTIONAL = {  # what may be left out of a request, and the words of a refusal that mean it
    "provider": r"requested parameters|require_parameters|(?:unknown|unrecognized|unsupported).{0,30}provider",
    "temperature": "temperature",
    "chat_template_kwargs": "chat_template_kwargs",
    "reasoning_effort": "reasoning|think",
}
ABOUT_THE_FORMAT = r"response_format|schema|json|grammar|structured|requested parameters"


@dataclass
class Dialect:
    cap_name: str
    extras: dict[str, Any] = field(default_factory=dict)
    format: str = "json_schema"
    most_reply: int = 1_000_000
    renamed: bool = False
    system_suffix: str = ""
    tells_odds: bool = True
    has_worked: bool = False  # in this format
    shows_schema: bool = False  # for a server that accepts a schema, and ignores it
    thinks: bool = False  # a reply was all thought, so replies need more room

    @classmethod
    def of(cls, endpoint: Endpoint) -> "Dialect":
        if endpoint.host.endswith(("openai.com", "azure.com")):
            return cls("max_completion_tokens")
        if endpoint.host.endswith("openrouter.ai"):
            return cls("max_tokens", {"provider": {"require_parameters": True}})
        extras: dict[str, Any] = {"temperature": 0} if endpoint.server else {}
        if endpoint.server in ("llama.cpp", "vllm"):
            extras["chat_template_kwargs"] = {"enable_thinking": False}
        elif endpoint.server:
            extras["reasoning_effort"] = "none"
        return cls("max_tokens", extras, system_suffix=OWN_SYSTEM if OWN_SYSTEM in endpoint.chat_template else "")

    def body(self, model: str, messages: list[Message], cap: int, name: str, schema: Schema | None) -> dict[str, Any]:
        if self.system_suffix:
            system, rest = (messages[0]["content"], messages[1:]) if messages[0]["role"] == "system" else ("", messages)
            messages = [{"role": "system", "content": f"{system} {self.system_suffix}"}, *rest]
        body = {"model": model, "messages": messages, self.cap_name: min(cap, self.most_reply), **self.extras}
        if name == YES_OR_NO and self.tells_odds:
            body |= {"logprobs": True, "top_logprobs": 5}
        if schema and self.format == "json_schema":
            spec = {"name": name, "schema": schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": spec}
        elif schema and self.format == "json_object":
            body["response_format"] = {"type": "json_object"}
        # A step's format is in its system prompt.
        if schema and name != "step" and (self.shows_schema or self.format != "json_schema"):
            text = f"{messages[-1]['content']}\n\nReply with JSON that fits this schema: {json.dumps(schema)}"
            body["messages"] = [*messages[:-1], {"role": "user", "content": text}]
        return body

    def adapt(self, body: dict[str, Any], refusal: str) -> bool:
        """Give up what the server refused in this request. False where nothing is left to give up."""
        if "logprobs" in body and "logprobs" in refusal:
            self.tells_odds = False
            return True
        refused = [name for name, words in OPTIONAL.items() if name in body and re.search(words, refusal)]
        if refused:
            self.extras = {name: value for name, value in self.extras.items() if name not in refused}
            return True
        used = next(name for name in ("max_tokens", "max_completion_tokens") if name in body)
        if used in refusal and re.search(r"too large|at most|less than|<=|range|maximum|exceed", refusal):
            self.most_reply = int(body[used]) // 2
            return self.most_reply >= 256
        if used in refusal and not (self.renamed and used == self.cap_name):
            self.cap_name, self.renamed = "max_tokens" if used != "max_tokens" else "max_completion_tokens", True
            return True
        if "response_format" in body and re.search(ABOUT_THE_FORMAT, refusal):
            self.format = simpler_format(body)
            return True
        return False


def simpler_format(body: dict[str, Any]) -> str:
    return FORMATS[FORMATS.index(body["response_format"]["type"]) + 1]
