"""What the model said, read from a server's answer."""

import math
import re
from dataclasses import dataclass
from typing import Any

from autoagent.model.faults import Fault


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool
    first_words: tuple[tuple[str, float], ...] = ()  # the likeliest first tokens and their odds, where asked for

    @property
    def answer(self) -> str:
        """The text without any thinking before it."""
        return self.text.rpartition("</think>")[2]

    @property
    def is_all_thought(self) -> bool:
        """Whether the cap was used up before the answer began."""
        if "<think>" in self.text:
            return self.cut_off and not self.text.partition("</think>")[2].strip()
        is_an_answer = any(word.strip().lower() in ("yes", "no") for word, _ in self.first_words)
        return self.cut_off and not self.text and not is_an_answer


def reply_in(answer: dict[str, Any]) -> Reply:
    choices = answer.get("choices")
    choice = choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else None
    if choice is None or choice.get("error") or choice.get("finish_reason") == "error":
        raise Fault("wait", "the server's answer held no reply")
    message = choice.get("message") or {}
    content = message.get("content") or message.get("refusal") or ""
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content if isinstance(part, dict))
    tokens = (choice.get("logprobs") or {}).get("content") or [{}]
    first = tuple((str(one["token"]), math.exp(one["logprob"] or 0)) for one in tokens[0].get("top_logprobs") or [])
    return Reply(re.sub("[\ud800-\udfff]", "\ufffd", str(content)), choice.get("finish_reason") == "length", first)
