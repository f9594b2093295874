"""Times the usual ways to run each model beside ours: same computer, same threads, same run."""

from __future__ import annotations

import gc
import shutil
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property, partial
from typing import TYPE_CHECKING

from navmcp_edge.assembly.models import Models
from navmcp_edge.bench.latency.detector_peer import TransformersDetector, detect, race
from navmcp_edge.bench.latency.summarizer_peers import (
    Chat,
    Gguf,
    ask_each,
    carries_template,
    chat_handler,
    first_word,
    llama_server,
)
from navmcp_edge.bench.latency.treadmill import picture
from navmcp_edge.bench.latency.workload import QUESTIONS
from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.household import FURNISHINGS
from navmcp_edge.core.perception import VisualQuestion
from navmcp_edge.core.records import Json
from navmcp_edge.core.settings import Settings
from navmcp_edge.models.store import check, chosen_model

if TYPE_CHECKING:
    from navmcp_edge.bench.latency.robotnav_peer import Exporter

_ROBOTNAV_STEPS = 3

Contest = Callable[[], Json]
"""Gives at least `ours_s` and `peer_s`."""


class Peers:
    def __init__(
        self, settings: Settings, models: Models, rounds: int = 5, questions: Sequence[VisualQuestion] = QUESTIONS
    ) -> None:
        self._settings, self._models, self._rounds, self._questions = settings, models, rounds, questions
        self._picture = picture(settings.robot.camera.colour_size)

    def contests(self, exporter: Callable[[], Exporter]) -> dict[str, Contest]:
        """`exporter` imports RobotNav's, which may fail for want of torch."""
        return {
            "detector": self.detector,
            "summarizer": self.handler,
            "llama_server": self.server,
            "robotnav": lambda: self.robotnav(exporter()),
        }

    def detector(self) -> Json:
        chosen, labels = self._settings.models, list(FURNISHINGS)
        peer = TransformersDetector(chosen_model(chosen, "detector"), chosen.threads)

        def with_labels(words: Sequence[str]) -> Json:
            ours = partial(detect, self._models.detector, self._picture, words)
            return race(ours, partial(peer.detect, self._picture, words), self._rounds)

        # The peer embeds the labels again for every frame. With one label, that part of our lead is left out.
        return with_labels(labels) | {"labels": len(labels), "one_label": with_labels(labels[:1]), "peer": peer.version}

    def handler(self) -> Json:
        return self._against(chat_handler(self._gguf[0]))

    def server(self) -> Json:
        if (program := shutil.which("llama-server")) is None:
            raise NavmcpError("llama-server is not on PATH")
        files = self._gguf[0]
        return self._against(llama_server(program, files, has_template=carries_template(files.model)))

    def robotnav(self, exporter: Exporter) -> Json:
        from navmcp_edge.bench.latency.robotnav_peer import time_robotnav

        timing = time_robotnav(self._settings.models.threads, min(self._rounds, _ROBOTNAV_STEPS), exporter=exporter)
        return timing | {side: round(statistics.median(timing[side]), 5) for side in ("ours_s", "peer_s")}

    @cached_property
    def _gguf(self) -> tuple[Gguf, int | None]:
        chosen = self._settings.models
        if chosen.summarizer and chosen.projector:
            return Gguf(chosen.summarizer, chosen.projector, chosen.threads), None
        folder = chosen_model(chosen, "summarizer")
        manifest = check(folder, "summarizer")
        files, side_px = manifest.variants[0].files, manifest.settings.get("picture_px")
        gguf = Gguf(folder / files["model"], folder / files["projector"], chosen.threads)
        return gguf, side_px if isinstance(side_px, int) else None

    def _against(self, peer: AbstractContextManager[Chat]) -> Json:
        with peer as chat:
            peer_s, theirs, cached = ask_each(chat, self._picture, self._gguf[1], self._questions)
        began_t = time.perf_counter()
        replies = self._models.summarizer.read(self._picture, self._questions)
        ours_s = time.perf_counter() - began_t
        answers = [
            {
                "question": query.text,
                "ours": first_word(reply.text),
                "peer": answer,
                "our_confidence": round(max(reply.probabilities), 2),
            }
            for query, reply, answer in zip(self._questions, replies, theirs, strict=True)
        ]
        same = sum(answer["ours"] == answer["peer"] for answer in answers)
        seconds = {"ours_s": round(ours_s, 5), "peer_s": round(peer_s, 5)}
        return seconds | {"peer_cached_tokens": cached, "same_answers": same, "answers": answers}


def compare(contests: Mapping[str, Contest], say: Callable[[str], None]) -> Json:
    """A peer that is missing or fails is named with the reason, and has no speed-up."""
    peers: Json = {}
    for name, contest in contests.items():
        say(f"Against a peer: {name}")
        try:
            peers[name] = contest()
        except ModuleNotFoundError as error:
            peers[name] = {"skipped": f"{error.name} is not installed; the `parity` extra has the peers' libraries"}
        except Exception as error:  # These are other people's libraries, and minutes of results are at stake.
            peers[name] = {"skipped": " ".join(str(error).split())[:300] or type(error).__name__}
        gc.collect()
    return {"speedup": {name: speedup(timing) for name, timing in peers.items()}, "peers": peers}


def speedup(timing: Json) -> float | None:
    return None if "skipped" in timing else round(float(timing["peer_s"] / timing["ours_s"]), 2)
