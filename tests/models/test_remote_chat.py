"""The wire format, against llama.cpp's own server. Prompts are short, since a CPU reads them slowly."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx2
import pytest
from navmcp_export.defaults import ensure_models

from navmcp_edge.agent.planners import wording
from navmcp_edge.agent.tools.schemas import TOOLS
from navmcp_edge.core.chat import ChatFailure, Exchange, Prompt
from navmcp_edge.core.settings.planner import PlannerSettings
from navmcp_edge.models.remote_chat import RemoteChat
from navmcp_edge.models.store import ModelStore
from tests.support.checkpoints import noise

SERVER = os.environ.get("NAVMCP_TEST_LLAMA_SERVER") or shutil.which("llama-server")
pytestmark = [
    pytest.mark.models,
    pytest.mark.skipif(not SERVER, reason="llama-server is neither on PATH nor in $NAVMCP_TEST_LLAMA_SERVER"),
]
KEY = "a-key-for-this-test"
QUESTION = 'Question: "What colour is the sofa?"'
# The bundle's GGUF has no chat template. From this one the server learns how a call is written.
TEMPLATE = """<|im_start|>{% if tools %}Tools: {% for t in tools %}{{ t.function.name }} {% endfor %}{% endif %}
{%- for m in messages %}{{ m.role | capitalize }}: {{ m.content or '' }}
{%- for c in m.tool_calls or [] %}<tool_call>
{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}
</tool_call>{% endfor %}<end_of_utterance>
{% endfor %}{% if add_generation_prompt %}Assistant: {% endif %}"""


@contextmanager
def llama_server(*options):
    ensure_models(store := ModelStore())
    files = {
        part: store.summarizer_dir / name for part, name in store.check(store.summarizer_dir).variants[0].files.items()
    }
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [SERVER, "-m", files["model"], "--mmproj", files["projector"], "--host", "127.0.0.1", "--port", str(port)]
    command += ["--api-key", KEY, "-c", "1024", "-t", "1", "-np", "1", "--temp", "0", "--no-warmup", *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            for _ in range(1200):
                assert process.poll() is None, "llama-server would not start"
                with suppress(httpx2.TransportError):
                    if httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


@pytest.fixture(scope="module")
def url():
    with llama_server("--jinja", "--chat-template", TEMPLATE) as url:
        yield url


@pytest.fixture
def ask(tmp_path):
    def ask(url, prompt, key=KEY, **extra_body):
        (tmp_path / "key").write_text(key)
        settings = PlannerSettings(url=url, model="any", key_file=tmp_path / "key", extra_body=extra_body)
        exchange = Exchange()
        try:
            return RemoteChat(settings).complete(prompt, exchange)
        finally:
            exchange.over.set_result(None)

    return ask


def fault_of(ask, *arguments, **options):
    with pytest.raises(ChatFailure) as failure:
        ask(*arguments, **options)
    return failure.value


def test_llama_server_takes_the_tools_and_returns_a_native_call(url, ask):
    assert ask(url, Prompt("Call a tool.", QUESTION, 1, tools=wording.functions())).prompt_tokens > 50
    action = tuple(tool for tool in wording.functions() if tool["function"]["name"] == "reset_navigation")
    # The model was not trained to call tools, but will copy an example.
    call = '<tool_call>\n{"name": "reset_navigation", "arguments": {}}\n</tool_call>'
    examples = f"Reset.<end_of_utterance>\nAssistant: {call}<end_of_utterance>\nUser: " * 2 + "Reset."
    prompt = Prompt("Call a tool.", examples, 40, tools=action)
    reply = ask(url, prompt, tool_choice="required", parallel_tool_calls=False)
    assert reply.call[0] == "reset_navigation"
    assert isinstance(json.loads(reply.call[1]), dict)


def test_llama_server_holds_a_reply_to_the_schema_of_the_calls(url, ask):
    reply = ask(url, Prompt("Reply with a call.", QUESTION, 120, schema=wording.call_schema()))
    assert wording.read_call(reply).tool in TOOLS


@pytest.mark.slow
def test_llama_server_reads_a_picture_in_a_user_message(url, ask):
    without, including = (ask(url, Prompt("Look.", QUESTION, 1, picture)) for picture in (None, noise(252, 448)))
    assert including.prompt_tokens >= without.prompt_tokens + 64


def test_llama_server_s_refusals_are_understood(url, ask):
    assert "key was refused" in str(fault_of(ask, url, Prompt("", "Hello", 1), key="another-key"))
    assert "--planner-url" in str(fault_of(ask, f"{url}/wrong", Prompt("", "Hello", 1)))
    assert fault_of(ask, url, Prompt("", "far " * 2000, 1)).fault == "too_long"


def test_llama_server_without_tool_support_says_so(ask):
    with llama_server("--no-jinja", "--chat-template", "smolvlm") as url:
        assert fault_of(ask, url, Prompt("", QUESTION, 1, tools=wording.functions())).fault == "no_tools"
