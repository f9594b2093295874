"""One mission's part of the ledger. Nothing can be read here until it has been committed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from navmcp_edge.core.map_shift import MapShift
from navmcp_edge.core.ports import Lanes
from navmcp_edge.core.query import Query
from navmcp_edge.core.records import Instance, Json, Keyframe, Note, Place, Reading, Sighting, Turn
from navmcp_edge.core.result import Brief
from navmcp_edge.core.sensing import Box, Image
from navmcp_edge.core.storage import Ledger, Recalled, Shot
from navmcp_edge.core.targets import Kinship
from navmcp_edge.core.text_detection import TextDetection
from navmcp_edge.core.text_query import NEAREST_SETTLED
from navmcp_edge.perception.text.signs import Sign, gather

CORRECTIONS = RESTATED, MARKED, REJECTED, NAMED = "restated", "marked", "rejected", "named"
"""The keys by which a call's result says that a planner has corrected the robot."""
_MAX_MADE_PICTURES = 2


def keyframe_in(picture: str) -> str:
    """A picture made for turn 5 is called "k12@5" if it is a crop of that keyframe, or else such as "map@5"."""
    return picture.partition("@")[0]


class Evidence:
    def __init__(self, mission: str, brief: Brief, ledger: Ledger, lanes: Lanes, clock: Callable[[], float]) -> None:
        """`clock` gives mission time."""
        self.mission, self.brief, self.question, self.now = mission, brief, brief.question, clock
        self._ledger, self._lanes = ledger, lanes
        self.keyframes: dict[str, Keyframe] = {}
        self.sightings: dict[str, tuple[Sighting, ...]] = {}
        self.readings: dict[str, list[Reading]] = {}
        """Like `sightings`, by keyframe."""
        self.text_detections: dict[tuple[str, Box], TextDetection] = {}
        self.signs: tuple[Sign, ...] = ()
        self.nearest_settled: set[str] = set()
        """The kinds of place of which the nearest is known. A restart loses the start, and so these."""
        self.instances: dict[int, Instance] = {}
        self.places: list[Place] = []
        self.epoch = ""
        """The map frame that the robot is in now."""
        self._restored: frozenset[str] = frozenset()
        self.walked_before_m = 0.0
        self._cut_turn = 0
        self.unexplored = True
        """Whether any edge of the map is still open."""
        self.turns: list[Turn] = []
        self.notes: dict[str, Note] = {}
        self.open_goals: dict[str, int] = {}
        """Each with the turn that raised it."""
        self.shown: set[str] = set()
        """Keyframes whose picture the planner has really been given."""
        self.made_pictures: dict[str, Image] = {}
        self._corrections: list[Json] = []
        self.kinships: dict[str, Kinship] = {}
        """Of the names asked for that are not in the vocabulary."""

    def restore(self, recalled: Recalled) -> None:
        """Take up what an earlier process committed. Its positions keep their own epoch."""
        self.walked_before_m, self._cut_turn = recalled.walked_m, recalled.cut_turn
        self.keyframes = {keyframe.id: keyframe for keyframe in recalled.keyframes}
        self.sightings, self._restored = dict.fromkeys(self.keyframes, ()), frozenset(self.keyframes)
        for sighting in recalled.sightings:
            self.sightings[sighting.keyframe] += (sighting,)
        for reading in recalled.readings:
            self.readings.setdefault(reading.keyframe, []).append(reading)
        self._take(recalled.text_detections)
        self.instances = {instance.id: instance for instance in recalled.instances}
        self.places, self.turns, self.open_goals = list(recalled.places), list(recalled.turns), recalled.open_goals
        self.unexplored = not self.places or any(place.open for place in self.places)
        for turn in self.turns:
            self.take_correction(turn.result)
        self.notes = {note.text.casefold(): note for note in recalled.notes}

    @property
    def turn(self) -> int:
        """The number of the turn in progress."""
        return max(self.turns[-1].number if self.turns else 0, self._cut_turn) + 1

    @property
    def time_left_s(self) -> float:
        return self.brief.time_limit_s - self.now()

    async def add_keyframe(self, shot: Shot) -> Keyframe:
        keyframe = await self._lanes.run("ledger", partial(self._ledger.add_keyframe, self.mission, self.turn, shot))
        self.keyframes[keyframe.id] = keyframe
        self.sightings[keyframe.id] = tuple(replace(sighting, keyframe=keyframe.id) for sighting in shot.sightings)
        return keyframe

    async def move(self, shift: MapShift) -> None:
        """Move the keyframes with a corrected map. Instances and places are updated by the next `put_findings`."""
        motions = {
            name: shift.at(seen[0].walked_m) if (seen := self.sightings[name]) else shift.near(keyframe.pose.xy)
            for name, keyframe in self.keyframes.items()
            if keyframe.epoch == self.epoch and name not in self._restored
        }
        await self._lanes.run(
            "ledger", partial(self._ledger.move_keyframes, self.mission, motions, self.epoch, shift.epoch)
        )
        for name, by in motions.items():
            self.keyframes[name] = replace(
                self.keyframes[name], pose=by.compose(self.keyframes[name].pose), epoch=shift.epoch
            )
            self.sightings[name] = tuple(sighting.moved(by) for sighting in self.sightings[name])
        read = [seen for seen in self.text_detections.values() if seen.keyframe in motions]
        await self._lanes.run(
            "evidence", partial(self._take, [seen.moved(motions[seen.keyframe], shift.epoch) for seen in read])
        )
        named = tuple(place.moved(shift.at(place.walked_m)) for place in self.question.named_places)
        self.places = [place for place in self.places if self.epoch == shift.epoch or place.epoch != self.epoch]
        self.question, self.epoch = replace(self.question, named_places=named), shift.epoch

    async def add_mark(self, sighting: Sighting) -> None:
        await self._lanes.run("ledger", partial(self._ledger.add_mark, self.mission, self.turn, self.epoch, sighting))
        self.sightings[sighting.keyframe] += (sighting,)

    def restate(self, query: Query) -> None:
        self.question = replace(self.question, query=query, unread=(), cannot=None)

    def take_correction(self, result: Json) -> None:
        if not result.keys().isdisjoint(CORRECTIONS):
            self._corrections.append(result)

    def corrections(self, key: str) -> list[Any]:
        return [result[key] for result in self._corrections if key in result]

    def offer_picture(self, name: str, picture: Image) -> Json:
        """Keep a drawn or cropped picture until it is sent. Returns the entry by which a result refers to it."""
        kept = [*self.made_pictures.items(), (f"{name}@{self.turn}", picture)][-_MAX_MADE_PICTURES:]
        self.made_pictures = dict(kept)
        return {"picture": kept[-1][0]}

    def delivered(self, picture: str) -> None:
        """Call it once a picture has reached the planner."""
        self.shown.update({keyframe_in(picture)} & self.keyframes.keys())

    async def earlier_keyframe(self, name: str) -> tuple[Keyframe, float] | None:
        return await self._lanes.run("ledger", partial(self._ledger.earlier_keyframe, name))

    async def earlier_picture(self, name: str) -> tuple[Image, float] | None:
        """A picture from an earlier mission, with its age in seconds."""
        found = await self.earlier_keyframe(name)
        return found and (await self._lanes.run("ledger", partial(self._ledger.picture, found[0])), found[1])

    async def picture(self, keyframe: str) -> Image:
        if keyframe in self.made_pictures:
            return self.made_pictures[keyframe]
        return await self._lanes.run("ledger", partial(self._ledger.picture, self.keyframes[keyframe]))

    async def add_readings(self, readings: Sequence[Reading]) -> None:
        await self._lanes.run("ledger", partial(self._ledger.add_readings, self.mission, self.turn, readings))
        for reading in readings:
            self.readings.setdefault(reading.keyframe, []).append(reading)

    async def put_text_detections(self, text_detections: Sequence[TextDetection]) -> None:
        if changed := [seen for seen in text_detections if seen != self.text_detections.get((seen.keyframe, seen.box))]:
            await self._lanes.run("ledger", partial(self._ledger.put_text_detections, self.mission, changed))
            await self._lanes.run("evidence", partial(self._take, changed))

    def _take(self, text_detections: Sequence[TextDetection]) -> None:
        self.text_detections = self.text_detections | {(seen.keyframe, seen.box): seen for seen in text_detections}
        self.signs = gather(self.text_detections.values())

    async def put_findings(
        self, instances: Sequence[Instance], places: Sequence[Place], epoch: str, *, unexplored: bool
    ) -> None:
        changed = [instance for instance in instances if instance != self.instances.get(instance.id)]
        await self._lanes.run("ledger", partial(self._ledger.put_findings, self.mission, changed, places, epoch))
        self.instances.update((instance.id, instance) for instance in changed)
        self.places = [place for place in self.places if place.epoch != epoch] + list(places)
        self.unexplored = unexplored

    async def add_turn(self, turn: Turn) -> None:
        await self._lanes.run("ledger", partial(self._ledger.add_turn, self.mission, turn))
        self.turns.append(turn)
        self.take_correction(turn.result)
        if NEAREST_SETTLED in turn.result:
            self.nearest_settled.add(turn.result[NEAREST_SETTLED])

    async def add_note(self, text: str) -> bool:
        """False if the notebook already holds it."""
        note = Note(self.turn, " ".join(text.split()))
        if note.text.casefold() in self.notes:
            return False
        await self._lanes.run("ledger", partial(self._ledger.add_note, self.mission, note))
        self.notes[note.text.casefold()] = note
        return True

    async def put_goal(self, text: str, *, resolved: bool) -> None:
        await self._lanes.run(
            "ledger", partial(self._ledger.put_goal, self.mission, self.turn, text, resolved=resolved)
        )
        self.open_goals.pop(text, None)
        if not resolved:
            self.open_goals[text] = self.turn
