"""The model as transformers runs it: what a checkpoint must hold, and what an export is compared with."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import Qwen2VLImageProcessorPil, Qwen3VLConfig, Qwen3VLModel
from transformers.utils import logging

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.geometry import Ints
from navmcp_edge.core.sensing import Image
from navmcp_edge.models.engine import Tensors
from navmcp_edge.models.robotnav.layout import WAYPOINTS
from navmcp_export.checkpoint import Checkpoint, open_checkpoint

MODEL_TYPE = "qwen3_vl"
HEAD = "waypoint_head"
HEAD_WIDTH = 512
_NAMED = 3
"""How many missing tensors a message lists."""


def waypoint_head(width: int) -> Any:
    linear, gelu = torch.nn.Linear, torch.nn.GELU
    return torch.nn.Sequential(
        *(linear(width, HEAD_WIDTH), gelu()),
        *(linear(HEAD_WIDTH, HEAD_WIDTH), gelu()),
        *(linear(HEAD_WIDTH, HEAD_WIDTH), gelu()),
        linear(HEAD_WIDTH, 3 * WAYPOINTS),
    )


def named_tensors(model: Any, head: Any) -> dict[str, Any]:
    """By their names in a checkpoint."""
    return {**model.state_dict(prefix="model."), **head.state_dict(prefix=f"{HEAD}.")}


def read_config(checkpoint: Checkpoint) -> Any:
    """With transformers' defaults filled in. Raises `BadInput` unless the checkpoint's tensors agree with it."""
    source, fields = checkpoint.source.name, checkpoint.json("config.json")
    if absent := [name for name in ("vision_config", "text_config") if name not in fields]:
        raise BadInput(f"The config.json of {source} has no {absent[0]}: give a checkpoint as transformers saves it.")
    try:
        config = Qwen3VLConfig.from_dict(fields)
        with torch.device("meta"):
            wanted = named_tensors(Qwen3VLModel(config), waypoint_head(config.text_config.hidden_size))
    except Exception as error:  # A wrong value surfaces as whatever the layer that reads it raises.
        cause = " ".join(str(error).split())
        raise BadInput(f"transformers cannot use the config.json of {source} ({cause}): correct it.") from None
    if missing := [name for name in wanted if name not in checkpoint]:
        more = f" and {len(missing) - _NAMED} more" if len(missing) > _NAMED else ""
        what = "its waypoint head" if all(name.startswith(HEAD) for name in missing) else "tensors"
        raise BadInput(f"{source} lacks {what}: {', '.join(missing[:_NAMED])}{more}. docs/executors.md has the layout.")
    for name, tensor in wanted.items():
        if (shape := checkpoint[name].shape) != tuple(tensor.shape):
            raise BadInput(f"The tensor {name} of {source} is {shape}, and must be {tuple(tensor.shape)}.")
    return config


class Reference:
    """In fp32, on the CPU. Nothing is kept from one call to the next."""

    def __init__(self, checkpoint: Checkpoint, config: Any) -> None:
        logging.disable_progress_bar()
        with torch.device("meta"):
            model, self._head = Qwen3VLModel(config), waypoint_head(config.text_config.hidden_size)

        def weights(module: Any, prefix: str) -> dict[str, Any]:
            return {name: torch.from_numpy(checkpoint[f"{prefix}.{name}"]) for name in module.state_dict()}

        self._model = Qwen3VLModel.from_pretrained(
            None, config=config, state_dict=weights(model, "model"), dtype=torch.float32
        )
        self._head.load_state_dict(weights(self._head, HEAD), assign=True)
        vision, pixels = config.vision_config, checkpoint.json("preprocessor_config.json")
        self._processor = Qwen2VLImageProcessorPil(
            do_resize=False,
            patch_size=vision.patch_size,
            temporal_patch_size=vision.temporal_patch_size,
            merge_size=vision.spatial_merge_size,
            image_mean=pixels["image_mean"],
            image_std=pixels["image_std"],
        )

    @classmethod
    def of(cls, folder: Path) -> Reference:
        checkpoint = open_checkpoint(str(folder), (MODEL_TYPE,))
        return cls(checkpoint, read_config(checkpoint))

    def run(self, tokens: Ints, images: Sequence[Image], threads: int | None = None) -> Tensors:
        """The pictures are already of their final size. Patches and positions are transformers' own work."""
        ids = torch.from_numpy(tokens)[None]
        pictures = self._processor([np.array(image) for image in images], return_tensors="pt")
        before = torch.get_num_threads()
        torch.set_num_threads(threads or before)
        try:
            with torch.inference_mode():
                kinds = (ids == self._model.config.image_token_id).int()
                output = self._model(input_ids=ids, mm_token_type_ids=kinds, use_cache=False, **pictures)
                state = output.last_hidden_state[0, -1:]
                return {"state": state.numpy(), "waypoints": self._head(state).reshape(WAYPOINTS, 3).numpy()}
        finally:
            torch.set_num_threads(before)
