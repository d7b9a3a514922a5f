"""A LangGraph agent behind an HTTP endpoint. It knows nothing of Seamline.

MCP_URL says where its tools are, OTEL_EXPORTER_OTLP_ENDPOINT where its spans go, and AGENT_PORT where it listens.
"""

# mypy: disable-error-code="import-not-found, misc, untyped-decorator"

import os

import uvicorn
from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware
from langchain_mcp_adapters.client import MultiServerMCPClient
from model import ScriptedModel
from openinference.instrumentation.langchain import LangChainInstrumentor
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

tracing = TracerProvider()
tracing.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
LangChainInstrumentor().instrument(tracer_provider=tracing)

shop = MultiServerMCPClient({"shop": {"transport": "streamable_http", "url": os.environ["MCP_URL"]}})
model = ScriptedModel(careless=bool(os.environ.get("CARELESS")))


async def task(request: Request) -> JSONResponse:
    # A call that raises is shown to the model as a failure, and whether to try again is left to it.
    agent = create_agent(model, await shop.get_tools(), middleware=[ToolRetryMiddleware(max_retries=0)])
    state = await agent.ainvoke({"messages": [("user", (await request.json())["input"])]})
    return JSONResponse({"reply": state["messages"][-1].text})


if __name__ == "__main__":
    app = Starlette(routes=[Route("/tasks", task, methods=["POST"])])
    uvicorn.run(app, host="127.0.0.1", port=int(os.environ["AGENT_PORT"]), log_level="warning")
