"""The prompt: the preamble, each frame under its time step and camera, and last the instruction."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from tokenizers import Tokenizer

from navmcp_edge.core.geometry import Ints
from navmcp_edge.core.text import plain_text
from navmcp_edge.models.robotnav.layout import Grid, Marks


@dataclass(frozen=True, eq=False)
class Prompt:
    tokens: Ints
    positions: Ints
    """Tokens x (time, row, column). A word has the same number in all three."""
    pictures: tuple[slice, ...]
    """Where each frame's tokens lie."""


def write_prompt(
    tokenizer: Tokenizer, marks: Marks, preamble: str, grids: Sequence[Grid], instruction: str, turn: str = "system"
) -> Prompt:
    """`turn` is the one that the preamble is in."""
    tokens: list[int] = []
    positions: list[tuple[int, int, int]] = []
    pictures = []

    def upcoming() -> int:
        return max(positions[-1]) + 1 if positions else 0

    def say(*pieces: str | int) -> None:
        for piece in pieces:
            ids = (
                tokenizer.encode(plain_text(piece), add_special_tokens=False).ids if isinstance(piece, str) else [piece]
            )
            start = upcoming()
            tokens.extend(ids)
            positions.extend((at, at, at) for at in range(start, start + len(ids)))

    if turn == "system":
        say(marks.im_start, f"system\n{preamble}", marks.im_end, "\n")
    say(marks.im_start)
    opening = "user" if turn == "system" else f"user\n{preamble}"
    for step, (rows, columns) in enumerate(grids):
        say(f"{opening}\nTime step {step}\nFront View", marks.vision_start)
        opening, start = "", upcoming()
        pictures.append(slice(len(tokens), len(tokens) + rows * columns))
        tokens += [marks.image_pad] * (rows * columns)
        positions += [(start, start + row, start + column) for row in range(rows) for column in range(columns)]
        say(marks.vision_end)
    say(f"\n{instruction}", marks.im_end, "\n", marks.im_start, "assistant\n")
    return Prompt(np.array(tokens), np.array(positions), tuple(pictures))
