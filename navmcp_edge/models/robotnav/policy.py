"""The policy port on an exported bundle. A frame is encoded once for each size that it takes as it ages."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from tokenizers import Tokenizer

from navmcp_edge.core.errors import ModelError
from navmcp_edge.core.geometry import Floats, Pose
from navmcp_edge.core.policy import PolicyLost, Proposal
from navmcp_edge.core.sensing import Image
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.settings.robotnav import RobotNavSettings
from navmcp_edge.models.engine_choice import open_engine
from navmcp_edge.models.inputs import require_picture
from navmcp_edge.models.robotnav.allocation import allocate, grid_for
from navmcp_edge.models.robotnav.history import History
from navmcp_edge.models.robotnav.layout import MAX_PROMPT_TOKENS, Grid, Layout, resized
from navmcp_edge.models.robotnav.memory import within_budget
from navmcp_edge.models.robotnav.network import Network
from navmcp_edge.models.robotnav.prompt import write_prompt
from navmcp_edge.models.store import ModelStore, check

MAX_INSTRUCTION_CHARS = 4000
"""About as many words as a prompt has room for; it bounds the tokenizer's work."""


@dataclass(eq=False)
class _Frame:
    image: Image
    encoded: tuple[Grid, Floats] | None = None


class RobotNav:
    uplink_bytes = 0

    def __init__(self, network: Network, settings: RobotNavSettings, engine_notes: tuple[str, ...] = ()) -> None:
        self.engine = network.trunk.name
        self.engine_notes = engine_notes
        self._network = network
        self._settings = settings
        self._history: History[_Frame] = History(settings)

    def reset(self) -> None:
        self._history = History(self._settings)

    def close(self) -> None:
        self.reset()

    def remember(self, image: Image) -> None:
        """Adds a picture to the history without running the model."""
        require_picture(image)
        self._history.add(_Frame(image.copy()))

    def propose(self, image: Image, instruction: str) -> Proposal:
        if len(instruction) > MAX_INSTRUCTION_CHARS:
            raise PolicyLost(f"RobotNav takes an instruction of at most {MAX_INSTRUCTION_CHARS} characters.")
        try:
            self.remember(image)
            waypoints = self._waypoints(instruction)
        except ModelError as error:
            raise PolicyLost(str(error)) from error
        if not np.isfinite(waypoints).all():
            raise PolicyLost("RobotNav gave waypoints that are not numbers: check the checkpoint and export it again.")
        if np.abs(waypoints).max() <= self._settings.stop_threshold:
            return Proposal((), stop=True)
        return Proposal(tuple(Pose(*row) for row in (np.clip(waypoints, -1, 1) * self._settings.scale).tolist()))

    def _waypoints(self, instruction: str) -> Floats:
        network, frames = self._network, self._history.frames
        sizes = allocate(len(frames), self._settings)
        grids = [grid_for(size, *frame.image.shape[:2]) for size, frame in zip(sizes, frames, strict=True)]
        preamble, turn = self._settings.preamble, self._settings.preamble_turn
        prompt = write_prompt(network.tokenizer, network.layout.marks, preamble, grids, instruction, turn)
        if len(prompt.tokens) > MAX_PROMPT_TOKENS:
            raise PolicyLost(
                f"RobotNav's prompt has {len(prompt.tokens)} tokens where {MAX_PROMPT_TOKENS} fit: "
                "shorten the instruction, or lower robotnav.budget."
            )
        return network.think(prompt, list(map(self._features, frames, grids)))["waypoints"]

    def _features(self, frame: _Frame, grid: Grid) -> Floats:
        if frame.encoded is None or frame.encoded[0] != grid:
            frame.encoded = grid, self._network.see(resized(frame.image, grid, self._network.layout))
        return frame.encoded[1]


def load_robotnav(settings: Settings) -> RobotNav:
    """Raises `ModelError` if the bundle is missing, damaged, or too large for the board."""
    folder = settings.robotnav.bundle or ModelStore().folder("robotnav")
    manifest, too_large = within_budget(folder, check(folder, "robotnav"), settings)
    try:
        vision, trunk = (
            open_engine(folder, manifest, part, engine=settings.models.engine, threads=settings.models.threads)
            for part in ("vision", "trunk")
        )
    except ModelError as error:
        raise ModelError(" ".join((*too_large, str(error)))) from error
    files = trunk.variant.files
    words = np.load(folder / files["words"], mmap_mode="r")
    tokenizer = Tokenizer.from_file(str(folder / files["tokenizer"]))
    network = Network(vision, trunk, words, tokenizer, Layout.model_validate(manifest.settings))
    steps_down = vision.notes + trunk.notes
    return RobotNav(network, settings.robotnav, too_large + steps_down if steps_down else ())
