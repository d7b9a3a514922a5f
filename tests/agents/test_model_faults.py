"""The official SDKs take each fault on the model for a real one."""

import json
import re
import subprocess
import time
from contextlib import ExitStack

import pytest
from clients import Chat, Gemini, Heard, Messages, Responses

from rig import SEAMLINE

TEXT, ARGUMENTS = "Let me look at the order.", '{"order_id": "A-1001"}'


@pytest.fixture(params=[Chat, Responses, Messages, Gemini])
def api(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request):
    return request.param


@pytest.fixture
def client_under(api, stream, desk, model):
    """Starts a relay with one fault rule, and gives a client of that relay."""
    with ExitStack() as running:

        def start(inject, **settings):
            (desk.folder / "faults.yaml").write_text(json.dumps([{"inject": inject, **settings}]))
            command = [SEAMLINE, "proxy", "model", "--upstream", model.url, "--faults", "faults.yaml"]
            relay = subprocess.Popen(command, cwd=desk.folder, env=desk.environment, stderr=subprocess.PIPE, text=True)
            running.enter_context(relay)
            running.callback(relay.terminate)
            for line in relay.stderr:
                print(line, end="")
                if ready := re.search(r"listening on (\S+)", line):
                    return api(ready[1], stream)
            pytest.fail("the relay ended")

        yield start


@pytest.mark.parametrize(
    ("inject", "settings", "error"),
    [
        ("model_rate_limit", {"retry_after": "10ms"}, "rate_limit"),
        ("model_overload", {"retry_after": "10ms"}, "overload"),
        ("model_hang", {"duration": "10ms"}, "gateway_timeout"),
    ],
)
def test_a_refusal_raises_the_sdks_own_error_and_is_retried(client_under, model, inject, settings, error):
    client = client_under(inject, times=2, **settings)
    exception, attribute, value = getattr(client, error)
    with pytest.raises(exception) as raised:
        client.ask()
    assert getattr(raised.value, attribute) == value
    assert model.requests == []
    assert client.ask(attempts=2) == Heard(TEXT, ARGUMENTS, client.finished)
    assert len(model.requests) == 1


# Google's SDK goes by its own settings. By theirs, the others would wait half a second at most.
@pytest.mark.parametrize(("api", "stream"), [(Chat, False), (Messages, False)])
def test_the_sdk_waits_as_long_as_a_rate_limit_asks(client_under):
    client = client_under("model_rate_limit", nth=1, retry_after="1500ms")
    began = time.monotonic()
    assert client.ask(attempts=2).text == TEXT
    assert time.monotonic() - began >= 1.5


def test_a_hang_runs_into_the_sdks_timeout(client_under):
    client = client_under("model_hang")
    with pytest.raises(client.timeout):
        client.ask(timeout=0.2)


def test_a_reply_that_is_cut_short_raises_nothing(client_under, stream):
    client = client_under("model_cut_short")
    heard = client.ask()
    assert heard.text
    assert TEXT.startswith(heard.text)
    assert heard.arguments != ARGUMENTS
    assert heard.ending == (None if stream else client.out_of_tokens)


def test_a_broken_connection_raises(client_under, model):
    client = client_under("model_disconnect")
    with pytest.raises(client.broken):
        client.ask()
    assert len(model.requests) == 1


def test_bad_arguments_come_in_a_reply_that_is_otherwise_whole(client_under):
    client = client_under("model_bad_arguments")
    heard = client.ask()
    assert (heard.text, heard.ending) == (TEXT, client.finished)
    assert heard.arguments
    assert "A-1001" not in heard.arguments
