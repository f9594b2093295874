"""A mission robot that withholds what the ablations switch off. The ledger still gets everything."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

from navmcp_edge.agent.gate.refusal import Refusal
from navmcp_edge.core.ablations import Ablation, in_effect
from navmcp_edge.core.intent import Done, Intent, Trip
from navmcp_edge.core.records import Instance, Keyframe, Place
from navmcp_edge.core.route import Leg, Route
from navmcp_edge.perception.semantic_map import MapSnapshot
from navmcp_edge.runtime.mission_robot import MissionRobot

_SPARSE_EVERY = 4
"""Of a walk's keyframes, one in this many is reported."""
_LOOP_STEPS = 20


class AblatedRobot(MissionRobot):
    @cached_property
    def _off(self) -> frozenset[Ablation]:
        return in_effect(self._evidence.brief.ablations)

    @cached_property
    def _reported(self) -> set[str]:
        """The keyframes that the planner has been told of."""
        return set()

    async def find_itself(self) -> None:
        await super().find_itself()
        if "single-round" in self._off:
            await super().travel(Intent("look all round", _LOOP_STEPS, look_round=True))

    async def travel(self, intent: Intent) -> Trip:
        off = self._off
        if not off.isdisjoint(("first-view-only", "single-round")):
            return await self._stay(intent)
        if "reactive" in off and not intent.nudge:
            return await self._explore(intent)
        if "one-mode" in off and intent.route:
            raise Refusal("Only the object mode is switched on. Call navigate_to_object.")
        if not intent.nudge:
            await self._forget()
        trip = await super().travel(intent)
        told = trip.keyframes
        if "final-view-only" in off:
            told, trip = ((await self.look(still=True)).id,), replace(trip, rooms=trip.rooms[-1:])
        elif "sparse-keyframes" in off:
            told = told[::-_SPARSE_EVERY][::-1]
        self._reported.update(told)
        await self.commit_findings()
        return replace(trip, keyframes=told, analysed="no-journey-analysis" not in off)

    async def look(self, *, still: bool = False) -> Keyframe:
        keyframe = await super().look(still=still)
        self._reported.add(keyframe.id)
        await self.commit_findings()
        return keyframe

    async def commit_findings(self, *, walking: bool = False) -> MapSnapshot:
        snapshot, evidence = await super().commit_findings(walking=walking), self._evidence
        instances = list(evidence.instances.values())
        if not self._off.isdisjoint(("final-view-only", "sparse-keyframes", "no-cross-call-state")):
            instances = [known for instance in instances if (known := self._as_reported(instance)).sightings]
            evidence.places = [told for place in evidence.places if (told := self._place_as_reported(place))]
        if "no-instance-merging" in self._off:
            instances = [part for instance in instances if instance.id > 0 for part in _unmerged(instance)]
        evidence.instances = {instance.id: instance for instance in instances}
        return snapshot

    async def _describe(self, trip: Trip) -> None:
        if "no-journey-analysis" not in self._off:
            await super()._describe(trip)

    async def _explore(self, intent: Intent) -> Trip:
        """One pass of a fixed loop, whatever was asked for: towards the nearest unexplored edge."""
        route = Route((Leg("explore", "exploring"),))
        trip = await super().travel(Intent("explore", _LOOP_STEPS, route=route))
        await self._inspect_from_here(intent)
        over = trip.done.reason != "budget"
        done = Done("exhausted", "nothing is left to explore") if over else Done("budget", "call again to go on")
        return replace(trip, done=done)

    async def _inspect_from_here(self, intent: Intent) -> None:
        """From the pictures that there are, with no walk up to it."""
        if wanted := intent.wanted:
            for instance in [one for one in self._evidence.instances.values() if wanted.unsettled(one)]:
                await self.inspector.inspect(instance.id, wanted.attributes)
            await self.commit_findings()

    async def _stay(self, intent: Intent) -> Trip:
        if intent.wanted:
            await self._confirm(intent.wanted)
        else:
            await self.look()
        if "single-round" in self._off:
            await self._inspect_from_here(intent)
        done = Done("exhausted", "the robot may not move; answer from what it has seen")
        return Trip(done, 0.0, self._situation().pose, tuple(self._evidence.keyframes), ())

    async def _forget(self) -> None:
        if "no-cross-call-state" in self._off:
            self._reported.clear()
            self._evidence.notes.clear()
            self._evidence.open_goals.clear()
        if "episodic" in self._off:
            await self.reset()
            await self._lanes.run("evidence", self._semantic_map.begin_mission)

    def _as_reported(self, instance: Instance) -> Instance:
        return replace(instance, sightings=tuple(s for s in instance.sightings if s.keyframe in self._reported))

    def _place_as_reported(self, place: Place) -> Place | None:
        views = tuple(keyframe for keyframe in place.keyframes if keyframe in self._reported)
        # A final view says nothing of how much of the room was searched.
        coverage = 0.0 if "final-view-only" in self._off else place.coverage
        return replace(place, keyframes=views, coverage=coverage) if views else None


def _unmerged(instance: Instance) -> list[Instance]:
    """An object for each sighting. The surest keeps the id, and the others get ids that no real object has."""
    sightings = sorted(instance.sightings, key=lambda sighting: -sighting.score)
    return [
        replace(instance, id=-(1000 * instance.id + rank) if rank else instance.id, sightings=(sighting,))
        for rank, sighting in enumerate(sightings)
    ] or [instance]
