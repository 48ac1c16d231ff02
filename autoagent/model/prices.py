"""What a model costs, from the tables that genai-prices bundles."""

from contextlib import suppress
from typing import Any


class Prices:
    def __init__(self, model: str, base_url: str) -> None:
        self._model = model
        self._where: dict[str, Any] | None = None
        self.window = 0
        for where in ({"provider_api_url": base_url}, {}):
            with suppress(LookupError):
                self.window = self._calculate(where, input_tokens=1).model.context_window or 0
                self._where = where
                break

    def _calculate(self, where: dict[str, Any], **tokens: int) -> Any:
        from genai_prices import Usage, calc_price

        return calc_price(Usage(**tokens), self._model, **where)

    def cost(self, prompt: int, reply: int, cached: int = 0, written: int = 0) -> float | None:
        """None where the model is not in the tables."""
        if self._where is None:
            return None
        cached = min(cached, prompt)
        counts = {"cache_read_tokens": cached, "cache_write_tokens": min(written, prompt - cached)}
        return float(self._calculate(self._where, input_tokens=prompt, output_tokens=reply, **counts).total_price)

    def worst_rates(self, prompt: int) -> tuple[float, float]:
        """Dollars a token for a prompt of this size and its reply, allowing for cache writes and tiers."""
        plain = self.cost(prompt, 0) or 0.0
        written = self.cost(prompt, 0, written=prompt) or 0.0
        return max(plain, written) / max(prompt, 1), ((self.cost(prompt, 1000) or 0.0) - plain) / 1000
