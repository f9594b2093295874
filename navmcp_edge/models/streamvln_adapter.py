"""Serves StreamVLN as an executor. Run it in StreamVLN's environment: python adapter.py CHECKOUT --model-path WEIGHTS

It needs Python 3.9 and StreamVLN's own requirements, and nothing of navmcp-edge. It has not run on real weights.
"""

from __future__ import annotations

import argparse
import base64
import contextlib
import io
import json
import math
import sys
import threading
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

STOP, FORWARD, LEFT, RIGHT = range(4)
FORWARD_M, TURN_RAD = 0.25, math.radians(15)
ACTIONS_A_PICTURE = 4
_MAX_REQUEST_BYTES = 8 << 20
_MAX_TOKENS = 4096


def load(checkout: Path, weights: str) -> Any:
    """StreamVLN's `VLNEvaluator`, on the first GPU, with the history that its checkpoints were trained on."""
    sys.path[:0] = [str(checkout), str(checkout / "streamvln")]
    import torch
    import transformers
    from streamvln.streamvln_agent import StreamVLNForCausalLM, VLNEvaluator

    history = argparse.Namespace(num_frames=32, num_future_steps=ACTIONS_A_PICTURE, num_history=8)
    model = StreamVLNForCausalLM.from_pretrained(
        weights,
        config=transformers.AutoConfig.from_pretrained(weights),
        torch_dtype=torch.bfloat16,
        attn_implementation="flash_attention_2",
        low_cpu_mem_usage=False,
    )
    model.model.num_history = history.num_history
    model.reset(1)
    model.requires_grad_(False).to("cuda:0").eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(weights, model_max_length=_MAX_TOKENS, padding_side="right")
    # The agent passes the camera's matrix on, and the model makes no use of it.
    return VLNEvaluator({"camera_intrinsic": np.eye(4)}, model=model, tokenizer=tokenizer, args=history)


class Walk:
    """One instruction. The agent reads it only at the start of its history, so the client resets for each."""

    def __init__(self, agent: Any) -> None:
        self._agent, self._stopped = agent, False
        agent.reset_memory()

    def step(self, picture: Any, instruction: str) -> list[list[float]]:
        """A pose after each action. None at all means stop."""
        actions: list[int] = []
        # The agent counts a step for each action, and its history is cut by that count.
        for index in range(0 if self._stopped else ACTIONS_A_PICTURE):
            proposed = self._agent.step(0, picture, instruction, run_model=index == 0)[0]
            actions = actions or proposed[:ACTIONS_A_PICTURE]
            self._agent.step_id += 1
        poses, x, y, yaw = [], 0.0, 0.0, 0.0
        for action in actions:
            if action == STOP:
                self._stopped = True
                break
            if action == FORWARD:
                x, y = x + FORWARD_M * math.cos(yaw), y + FORWARD_M * math.sin(yaw)
            else:
                yaw += TURN_RAD if action == LEFT else -TURN_RAD
            poses.append([x, y, yaw])
        return poses


def converse(socket: Any, agent: Any, turn: Any) -> None:
    with turn, contextlib.suppress(ConnectionClosed):  # The agent has one history, so it serves one client at a time.
        walk = Walk(agent)
        for message in socket:
            action = "error"
            reply: dict[str, Any] = {"rc": 0}
            try:
                request = json.loads(message)
                action, data = request["action"], request["data"]
                if action == "next":
                    reply["seq"] = data["seq"]
                    picture = np.asarray(Image.open(io.BytesIO(base64.b64decode(data["image"]))).convert("RGB"))
                    poses = walk.step(picture, data["instruction"])
                    reply.update(stop=not poses, stepwise=True, actions={"actions": poses})
                elif action == "reset":
                    walk = Walk(agent)
            except (KeyError, OSError, RuntimeError, TypeError, ValueError) as error:
                reply.update(rc=500, msg=f"{type(error).__name__}: {error}")
            socket.send(json.dumps({"action": action, "data": reply}))


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve StreamVLN to navmcp-edge.")
    parser.add_argument("checkout", type=Path, help="StreamVLN's repository")
    parser.add_argument("--model-path", required=True, help="its weights")
    parser.add_argument("--port", type=int, default=8051, help="on loopback; 0 takes any free one")
    given = parser.parse_args()
    if not (given.checkout / "streamvln/streamvln_agent.py").is_file():
        sys.exit(f"{given.checkout} has no streamvln/streamvln_agent.py. Give a checkout of StreamVLN.")
    agent, turn = load(given.checkout.absolute(), given.model_path), threading.Lock()
    # Loopback only, and no web pages: the protocol has no authentication.
    options: dict[str, Any] = {"max_size": _MAX_REQUEST_BYTES, "origins": [None]}
    with serve(lambda socket: converse(socket, agent, turn), "127.0.0.1", given.port, **options) as server:
        print(f"ws://127.0.0.1:{server.socket.getsockname()[1]}", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()


if __name__ == "__main__":
    main()
