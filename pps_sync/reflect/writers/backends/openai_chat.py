"""Sends prompts to OpenAI's Chat Completions API, which most local servers offer too."""

import re
from typing import Any

import msgspec

from pps_sync.home.settings import Settings
from pps_sync.reflect.writers.backends.base import BadReply, OnlyThought, Prompt, TooLong
from pps_sync.reflect.writers.backends.endpoint import Endpoint, Provider

OPENAI = Provider(
    package="openai",
    client="OpenAI",
    url="https://api.openai.com/v1",
    path="/chat/completions",
    url_variable="OPENAI_BASE_URL",
    key_variable="OPENAI_API_KEY",
    key_header=("Authorization", "Bearer "),
)


class _Part(msgspec.Struct):
    type: str = "text"
    text: str = ""


class _Message(msgspec.Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning: Any = None  # Ollama's name for the thinking
    reasoning_content: Any = None  # llama.cpp's and vLLM's name for the thinking


class _Choice(msgspec.Struct):
    message: _Message = msgspec.field(default_factory=_Message)
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]


class OpenAiChat:
    """Sends prompts to one model, and stops sending the options that its server rejects."""

    def __init__(self, model: str, settings: Settings) -> None:
        self._model, self._endpoint = model, Endpoint(OPENAI, settings)
        self.name, self.destination = f"openai:{model}", self._endpoint.destination
        is_openai = self._endpoint.is_providers_own
        # Ollama may have as little as 4,096, and cuts a longer prompt without saying so.
        self.usual_context_tokens = 32_000 if is_openai else 4_096
        # OpenAI's reasoning models refuse the older name, and Ollama ignores the newer.
        self._limit_name = "max_completion_tokens" if is_openai else "max_tokens"
        # The response formats that the server has not rejected yet, best first.
        self._formats = ["json_schema", "json_object"]
        # The values of reasoning_effort to try. The first is the server's default; once thinking
        # has used up a reply, we ask for as little as the model allows.
        self._efforts = ["", "none", "low"]

    def complete(self, prompt: Prompt, most_tokens: int) -> str:
        completion = self._endpoint.decode(self._post(prompt, most_tokens), _Completion)
        choice = next(iter(completion.choices), _Choice())
        content, refusal = choice.message.content, choice.message.refusal
        if refusal or choice.finish_reason == "content_filter":
            raise BadReply(f"the model refused ({self._endpoint.quote(refusal or 'filtered')})")
        if isinstance(content, list):
            content = "".join(part.text for part in content if part.type == "text")
        if choice.finish_reason not in ("length", "model_length"):
            return content or ""
        thought = choice.message.reasoning or choice.message.reasoning_content
        if content and not thought and not content.lstrip().startswith("<think>"):
            raise TooLong("the reply was cut off")
        if len(self._efforts) < 2:
            raise OnlyThought(most_tokens)
        del self._efforts[0]
        return self.complete(prompt, most_tokens)

    def _post(self, prompt: Prompt, most_tokens: int) -> bytes:
        with self._endpoint.client() as client:
            from openai import APIStatusError

            while True:
                try:
                    answer = client.chat.completions.with_raw_response.create(
                        model=self._model,
                        messages=[
                            {"role": "system", "content": prompt.instructions},
                            {"role": "user", "content": prompt.material},
                        ],
                        **{self._limit_name: most_tokens},
                        **self._format(prompt),
                        **self._effort(),
                    )
                    return bytes(answer.http_response.content)
                except APIStatusError as error:
                    if error.status_code not in (400, 422) or not self._adapt(error.response.text):
                        raise

    def _format(self, prompt: Prompt) -> dict[str, Any]:
        if not self._formats:
            return {}
        form: dict[str, Any] = {"type": self._formats[0]}
        if form["type"] == "json_schema":
            form["json_schema"] = {"name": "reply", "schema": prompt.schema}
        return {"response_format": form}

    def _effort(self) -> dict[str, Any]:
        return {"reasoning_effort": self._efforts[0]} if self._efforts and self._efforts[0] else {}

    def _adapt(self, complaint: str) -> bool:
        """Drop or rename the option that the server rejected. False if nothing is left to try."""
        if self._formats and ("response_format" in complaint or self._formats[0] in complaint):
            del self._formats[0]
            return True
        if self._effort() and re.search("reasoning|think", complaint, re.IGNORECASE):
            del self._efforts[0]
            return True
        is_renamed = "max_completion_tokens" in complaint and "support" in complaint
        if is_renamed and self._limit_name == "max_tokens":
            self._limit_name = "max_completion_tokens"
            return True
        return False
