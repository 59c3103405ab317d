"""Sends prompts to Anthropic's Messages API."""

import msgspec

from pps_sync.home.settings import Settings
from pps_sync.reflect.writers.backends.base import BadReply, OnlyThought, Prompt, TooLong
from pps_sync.reflect.writers.backends.endpoint import Endpoint, Provider

ANTHROPIC = Provider(
    package="anthropic",
    client="Anthropic",
    url="https://api.anthropic.com",
    path="/v1/messages",
    url_variable="ANTHROPIC_BASE_URL",
    key_variable="ANTHROPIC_API_KEY",
    key_header=("X-Api-Key", ""),
)
_THINKING_TOKENS = 16_000


class _Block(msgspec.Struct):
    type: str
    text: str = ""


class _Message(msgspec.Struct):
    content: list[_Block]
    stop_reason: str | None = None


class AnthropicMessages:
    """Sends prompts to one model through Anthropic's Messages API.

    If the model spends all of a reply's tokens on extended thinking, the prompt is sent again with
    thinking turned off.
    """

    def __init__(self, model: str, settings: Settings) -> None:
        self._model, self._endpoint = model, Endpoint(ANTHROPIC, settings)
        self.name, self.destination = f"anthropic:{model}", self._endpoint.destination
        self.usual_context_tokens = 32_000 if self._endpoint.is_providers_own else 4_096
        # Becomes False once the model has spent all of a reply's tokens on extended thinking. Later
        # requests then turn thinking off.
        self._may_think = True
        # Becomes True if the model rejects a request to turn extended thinking off.
        self._must_think = False

    def complete(self, prompt: Prompt, most_tokens: int) -> str:
        allowed = most_tokens + _THINKING_TOKENS * self._must_think
        try:
            message = self._ask(prompt, allowed)
        except BadReply as error:
            if self._may_think or "thinking" not in str(error):
                raise
            self._may_think = self._must_think = True
            return self.complete(prompt, most_tokens)
        if message.stop_reason == "refusal":
            raise BadReply("the model refused")
        if message.stop_reason == "max_tokens" and _only_thinks(message):
            if self._must_think or not self._may_think:
                raise OnlyThought(allowed)
            self._may_think = False
            return self.complete(prompt, most_tokens)
        if message.stop_reason in ("max_tokens", "model_context_window_exceeded"):
            raise TooLong("the reply was cut off")
        return "".join(block.text for block in message.content if block.type == "text")

    def _ask(self, prompt: Prompt, most_tokens: int) -> _Message:
        with self._endpoint.client() as client:
            answer = client.messages.with_raw_response.create(
                model=self._model,
                max_tokens=most_tokens,
                system=prompt.instructions,
                messages=[{"role": "user", "content": prompt.material}],
                **({} if self._may_think else {"thinking": {"type": "disabled"}}),
            )
            return self._endpoint.decode(answer.http_response.read(), _Message)


def _only_thinks(message: _Message) -> bool:
    return not any(block.text for block in message.content)
