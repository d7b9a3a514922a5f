"""Exports one agent run with OpenTelemetry's own exporters, and exits 1 if that fails."""

import argparse
import json
import sys
from collections.abc import Sequence

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExporter, SpanExportResult
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import StatusCode

PROMPT = "Check order A-1001 and refund it."
ANSWER = "Order A-1001 has shipped, but the refund failed."
TIMEOUT_SECONDS = 10


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transport", choices=["http", "grpc"])
    parser.add_argument("endpoint", help="the base URL, as in OTEL_EXPORTER_OTLP_ENDPOINT")
    parser.add_argument("--gzip", action="store_true")
    args = parser.parse_args()

    exporter = (over_http if args.transport == "http" else over_grpc)(args.endpoint, args.gzip)
    result = exporter.export(run_agent())
    exporter.shutdown()
    return 0 if result is SpanExportResult.SUCCESS else 1


def over_http(endpoint: str, gzip: bool) -> SpanExporter:
    from opentelemetry.exporter.otlp.proto.http import Compression
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

    compression = Compression.Gzip if gzip else Compression.NoCompression
    return OTLPSpanExporter(f"{endpoint.rstrip('/')}/v1/traces", compression=compression, timeout=TIMEOUT_SECONDS)


def over_grpc(endpoint: str, gzip: bool) -> SpanExporter:
    from grpc import Compression
    from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter

    compression = Compression.Gzip if gzip else Compression.NoCompression
    return OTLPSpanExporter(endpoint, compression=compression, timeout=TIMEOUT_SECONDS)


def run_agent() -> Sequence[ReadableSpan]:
    finished = InMemorySpanExporter()
    provider = TracerProvider(resource=Resource.create({"service.name": "order-agent"}))
    provider.add_span_processor(SimpleSpanProcessor(finished))
    start = provider.get_tracer("order-agent").start_as_current_span

    agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "orders"}
    with start("invoke_agent orders", attributes=agent):
        with start("execute_tool lookup_order", attributes=tool("lookup_order", order_id="A-1001")) as span:
            span.set_attribute("gen_ai.tool.call.result", json.dumps({"status": "shipped", "total": 42.5}))
        with start(
            "execute_tool refund_order", attributes=tool("refund_order", order_id="A-1001", amount=42.5)
        ) as span:
            span.set_attribute("error.type", "RuntimeError")
            span.set_status(StatusCode.ERROR, "payment backend unavailable")
        with start("chat scripted") as span:
            span.set_attributes(
                {
                    "gen_ai.operation.name": "chat",
                    "gen_ai.request.model": "scripted",
                    "gen_ai.usage.input_tokens": 120,
                    "gen_ai.usage.output_tokens": 15,
                    "gen_ai.input.messages": messages("user", PROMPT),
                    "gen_ai.output.messages": messages("assistant", ANSWER),
                }
            )
    return finished.get_finished_spans()


def tool(name: str, **arguments: object) -> dict[str, str]:
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.arguments": json.dumps(arguments),
    }


def messages(role: str, text: str) -> str:
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


if __name__ == "__main__":
    sys.exit(main())
