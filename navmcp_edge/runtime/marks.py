"""The operator's named places and keep-out lines.

They are positions on the map, so a reset or a restart loses them all, unless a site keeps them. A file in the state
folder has the names and the number of those that no site keeps, so that nobody goes on trusting a line that is gone.
"""

from __future__ import annotations

import asyncio
import math
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel, NonNegativeInt, ValidationError

from navmcp_edge.agent.language import lexicon as lex
from navmcp_edge.agent.language.legs import DOORS, ORDERS
from navmcp_edge.agent.language.named_places import PlaceNames
from navmcp_edge.agent.language.names import object_name, room_name
from navmcp_edge.agent.language.words import tokens
from navmcp_edge.core.errors import BadInput, NavmcpError, StorageError
from navmcp_edge.core.files import writing_whole
from navmcp_edge.core.geometry import Point
from navmcp_edge.core.household import PRIORS
from navmcp_edge.core.marks import KeepOutLine, NamedPlace
from navmcp_edge.core.question import Question
from navmcp_edge.runtime.active_map import ActiveMap
from navmcp_edge.runtime.runtime import Runtime

MAX_LINES = 32
"""The guard reads them all on each tick."""
MAX_PLACES = 64
MAX_NAME_CHARACTERS = 40
LINE_LENGTH_M = (0.2, 30.0)
MAX_RANGE_M = 100.0
"""From the robot to any mark: half the widest map."""
_FIRST_PLACE_ID = 10**6
"""Lines, which the operator knows by number, have those below."""
_FILE_NAME = "marks.json"
_POINTED_AT = "chosen point"
_EVERYDAY = lex.FUNCTION_WORDS | ORDERS | DOORS | lex.word_set("room left right start forward ahead back")
_AREAS = lex.word_set("room area zone bay wing suite")


class Tally(BaseModel):
    lines: NonNegativeInt = 0
    places: list[str] = []

    def plus(self, other: Tally) -> Tally:
        return Tally(lines=self.lines + other.lines, places=[*dict.fromkeys(self.places + other.places)][-MAX_PLACES:])


class _Saved(Tally):
    forgotten: list[str] = []


class Marks:
    """Call its methods on the runtime's loop. `epoch` is always that of the map on which the operator pointed."""

    def __init__(self, runtime: Runtime, on_lines_lost: Callable[[], None]) -> None:
        self._runtime, self._on_lines_lost = runtime, on_lines_lost
        self._file: Path = runtime.parts.settings.storage.state_dir / _FILE_NAME
        self._saving = asyncio.Lock()
        self._marked: ActiveMap | None = None
        self._place_ids: dict[str, int] = {}
        self.lost = Tally()
        """Until the operator says that they know."""
        self._forgotten: list[str] = []
        """The lost places that they know of. Going to one is refused all the same."""

    @property
    def lines(self) -> dict[int, KeepOutLine]:
        return active.localizer.lines if (active := self._runtime.active_map) else {}

    @property
    def places(self) -> dict[int, NamedPlace]:
        named, ids = active.semantic_map.named if (active := self._runtime.active_map) else (), self._place_ids
        return {ids.setdefault(place.name.casefold(), _FIRST_PLACE_ID + len(ids)): place for place in named}

    def recall(self) -> None:
        """At start-up, read which marks the last process lost. A damaged file is taken to have held a keep-out line."""
        try:
            saved = _Saved.model_validate_json(self._file.read_bytes())
            self.lost, self._forgotten = Tally(lines=saved.lines, places=saved.places), saved.forgotten
        except FileNotFoundError:
            pass
        except (OSError, ValidationError):
            self.lost = Tally(lines=1)
        if self.lost.lines:
            self._on_lines_lost()

    def expire(self) -> None:
        """Drop the marks if the odometry has been reset."""
        if self._marked is None or self._marked.localizer.current:
            return
        held, self._marked = self._held(), None
        self.lost = self.lost.plus(held)
        if held.lines:
            self._on_lines_lost()

    def read(self, question: Question) -> tuple[Question, NamedPlace | None]:
        """As `PlaceNames.read`, but an order to go to a lost place is refused."""
        self.expire()
        question, destination = PlaceNames(question.named_places or self._runtime.named_places).read(question)
        lost = PlaceNames([NamedPlace(name, (math.nan, math.nan)) for name in (*self.lost.places, *self._forgotten)])
        if destination is None and (gone := lost.destination(question.text)):
            raise BadInput(f"The {gone.name} was named on an earlier map. Name it again in the console.")
        return question, destination

    def order_to(self, epoch: str, point: Point) -> Question:
        self._check_point(epoch, point)
        return PlaceNames([NamedPlace(_POINTED_AT, point, self._runtime.drive.walked_m)]).question(
            f"Go to the {_POINTED_AT}", ()
        )

    async def add_line(self, epoch: str, start: Point, end: Point) -> None:
        if not LINE_LENGTH_M[0] <= math.dist(start, end) <= LINE_LENGTH_M[1]:
            raise BadInput("A keep-out line must be from {:g} to {:g} m long.".format(*LINE_LENGTH_M))
        localizer = (await self._open(epoch, start, end)).localizer
        if len(self.lines) >= MAX_LINES:
            raise BadInput(f"There are {MAX_LINES} keep-out lines already. Remove one first.")
        anchor_m = localizer.mapper.anchor_for(((start[0] + end[0]) / 2, (start[1] + end[1]) / 2))
        localizer.lines[max(self.lines, default=0) + 1] = KeepOutLine(start, end, anchor_m)
        await self._apply()

    async def add_place(self, epoch: str, name: str, point: Point, *, is_room: bool | None = None) -> None:
        """A name that is in use moves to the new point. If not told, a name is a room's if it sounds like one."""
        name = _checked_name(name)
        if is_room is None:
            is_room = bool(room_name(name) or _AREAS.intersection(tokens(name)))
        active = await self._open(epoch, point)
        others = [old for old in self.places.values() if old.name.casefold() != name.casefold()]
        if len(others) >= MAX_PLACES:
            raise BadInput(f"There are {MAX_PLACES} named places already. Remove one first.")
        active.semantic_map.named = (
            *others,
            NamedPlace(name, point, active.localizer.mapper.anchor_for(point), is_room),
        )
        for names in (self.lost.places, self._forgotten):
            names[:] = [old for old in names if old.casefold() != name.casefold()]
        await self._apply()

    async def remove(self, mark: int) -> None:
        if active := self._runtime.active_map:
            self.lines.pop(mark, None)
            active.semantic_map.named = tuple(place for key, place in self.places.items() if key != mark)
        await self._apply()

    async def forget_lost(self) -> None:
        self._forgotten = Tally(places=self._forgotten).plus(self.lost).places
        self.lost = Tally()
        await self._apply()

    def _check_point(self, epoch: str, point: Point) -> None:
        self.expire()
        situation = self._runtime.drive.situation()
        if situation is None or epoch != self._runtime.map_epoch:
            raise NavmcpError("The robot has begun a new map since that point was chosen. Choose it again.")
        if not situation.pose.distance_to(point) <= MAX_RANGE_M:
            raise BadInput(f"That point is over {MAX_RANGE_M:g} m from the robot. Choose a nearer one.")

    async def _open(self, epoch: str, *points: Point) -> ActiveMap:
        self.expire()
        self._marked = active = await self._runtime.open_map()
        for point in points:
            self._check_point(epoch, point)
        return active

    def _held(self) -> Tally:
        """The marks that no site keeps."""
        if (active := self._marked) is None or (active.visit and active.visit.keeps_marks):
            return Tally()
        return Tally(lines=len(active.localizer.lines), places=[place.name for place in active.semantic_map.named])

    async def _apply(self) -> None:
        """The guard is told first: a line holds from the next tick, however slow the disk is."""
        if active := self._runtime.active_map:
            active.localizer.apply_lines()
        async with self._saving:
            try:
                if active and active.visit:
                    await active.visit.save()
            finally:
                await asyncio.to_thread(self._save, self.lost.plus(self._held()))

    def _save(self, tally: Tally) -> None:
        try:
            with writing_whole(self._file) as file:
                file.write(_Saved(**tally.model_dump(), forgotten=self._forgotten).model_dump_json().encode())
        except OSError as error:
            raise StorageError(
                f"The change holds, but {self._file} cannot be written ({error.strerror}), "
                "so a restart will not warn that the marks are gone. Check the disk."
            ) from None


def _checked_name(text: str) -> str:
    words = text.split()
    name = " ".join(words[1:] if len(words) > 1 and words[0].casefold() == "the" else words)
    if not (len(name) <= MAX_NAME_CHARACTERS and name.isprintable() and any(map(str.isalnum, name))):
        raise BadInput(f"Give the place a name of 1 to {MAX_NAME_CHARACTERS} characters, such as lab.")
    if set(tokens(name)) <= _EVERYDAY or object_name(name) == name.casefold() in PRIORS:
        raise BadInput(f'"{name}" already means something in a question. Choose another name, such as "{name} corner".')
    return name
