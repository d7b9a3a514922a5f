"""One request through each official SDK, whole or streamed, and what the SDK makes of the reply."""

import json
from dataclasses import dataclass

import anthropic
import httpx2
import openai
import shop
from google import genai

from rig import API_KEY


@dataclass
class Heard:
    text: str = ""
    arguments: str = ""
    """Those of the call, as JSON text."""
    ending: str | None = None


class Client:
    """`rate_limit`, `overload` and `gateway_timeout` each give an exception, one of its attributes and its value."""

    def __init__(self, url: str, stream: bool):
        self.url, self.stream = url, stream


class OpenAI(Client):
    rate_limit = (openai.RateLimitError, "code", "rate_limit_exceeded")
    overload = (openai.InternalServerError, "status_code", 503)
    gateway_timeout = (openai.InternalServerError, "status_code", 504)
    timeout = openai.APITimeoutError
    broken = (openai.APIConnectionError, httpx2.RemoteProtocolError)

    def sdk(self, attempts, timeout):
        return openai.OpenAI(base_url=f"{self.url}/v1", api_key=API_KEY, max_retries=attempts - 1, timeout=timeout)


class Chat(OpenAI):
    finished, out_of_tokens = "tool_calls", "length"

    def ask(self, attempts=1, timeout=60):
        messages = [{"role": "user", "content": shop.TASK}]
        reply = self.sdk(attempts, timeout).chat.completions.create(model="m", messages=messages, stream=self.stream)
        heard = Heard()
        for chunk in reply if self.stream else [reply]:
            [choice] = chunk.choices
            message = choice.delta if self.stream else choice.message
            heard.text += message.content or ""
            heard.arguments += "".join(call.function.arguments for call in message.tool_calls or [])
            heard.ending = choice.finish_reason
        return heard


class Responses(OpenAI):
    finished, out_of_tokens = "completed", "incomplete"

    def ask(self, attempts=1, timeout=60):
        reply = self.sdk(attempts, timeout).responses.create(model="m", input=shop.TASK, stream=self.stream)
        if not self.stream:
            calls = [item for item in reply.output if item.type == "function_call"]
            return Heard(reply.output_text, "".join(call.arguments for call in calls), reply.status)
        heard = Heard()
        for event in reply:
            if event.type == "response.output_text.delta":
                heard.text += event.delta
            elif event.type == "response.function_call_arguments.delta":
                heard.arguments += event.delta
            elif event.type == "response.completed":
                heard.ending = event.response.status
        return heard


class Messages(Client):
    rate_limit = (anthropic.RateLimitError, "type", "rate_limit_error")
    overload = (anthropic.OverloadedError, "type", "overloaded_error")
    gateway_timeout = (anthropic.InternalServerError, "type", "timeout_error")
    timeout = anthropic.APITimeoutError
    broken = (anthropic.APIConnectionError, httpx2.RemoteProtocolError)
    finished, out_of_tokens = "tool_use", "max_tokens"

    def ask(self, attempts=1, timeout=60):
        sdk = anthropic.Anthropic(base_url=self.url, api_key=API_KEY, max_retries=attempts - 1, timeout=timeout)
        messages = [{"role": "user", "content": shop.TASK}]
        reply = sdk.messages.create(model="m", max_tokens=1024, messages=messages, stream=self.stream)
        if not self.stream:
            text = "".join(block.text for block in reply.content if block.type == "text")
            arguments = "".join(json.dumps(block.input) for block in reply.content if block.type == "tool_use")
            return Heard(text, arguments, reply.stop_reason)
        heard = Heard()
        for event in reply:
            if event.type == "content_block_delta":
                heard.text += getattr(event.delta, "text", "")
                heard.arguments += getattr(event.delta, "partial_json", "")
            elif event.type == "message_delta":
                heard.ending = event.delta.stop_reason
        return heard


class Gemini(Client):
    rate_limit = (genai.errors.ClientError, "status", "RESOURCE_EXHAUSTED")
    overload = (genai.errors.ServerError, "status", "UNAVAILABLE")
    gateway_timeout = (genai.errors.ServerError, "status", "DEADLINE_EXCEEDED")
    timeout = httpx2.ReadTimeout
    broken = httpx2.RemoteProtocolError
    finished, out_of_tokens = "STOP", "MAX_TOKENS"

    def ask(self, attempts=1, timeout=60):
        retries = {"attempts": attempts, "initial_delay": 0.01, "max_delay": 0.01}
        options = {"base_url": self.url, "timeout": int(timeout * 1000), "retry_options": retries}
        heard = Heard()
        with genai.Client(api_key=API_KEY, http_options=options) as sdk:
            generate = sdk.models.generate_content_stream if self.stream else sdk.models.generate_content
            reply = generate(model="m", contents=shop.TASK)
            for chunk in reply if self.stream else [reply]:
                [candidate] = chunk.candidates
                heard.text += "".join(part.text or "" for part in candidate.content.parts)
                heard.arguments += "".join(json.dumps(call.args) for call in chunk.function_calls or [])
                heard.ending = candidate.finish_reason
        return heard
