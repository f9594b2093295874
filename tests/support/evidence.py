"""Evidence that is written out, and not gathered."""

import asyncio
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

from navmcp_edge.agent import visual_questions
from navmcp_edge.agent.conclusion import conclude
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.gate.check import check_answer
from navmcp_edge.agent.gate.refusal import Refusal
from navmcp_edge.agent.language.questions import understand
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.records import Instance, Keyframe, Place, Reading, Sighting
from navmcp_edge.core.result import Brief


class Case:
    """One room that has been covered, in a building that has not."""

    def __init__(self, text, choices=(), room="living room"):
        self.evidence = Evidence("m", Brief(understand(text, choices), 900, "sim", "none"), Mock(), Mock(), lambda: 0)
        self.evidence.places = [Place(1, "", (room,), 12, 1.0, False, (self.keyframe(),))]

    def keyframe(self):
        name = f"k{len(self.evidence.keyframes) + 1}"
        self.evidence.keyframes[name] = Keyframe(name, 0, Pose(), "", Path(name), "")
        self.evidence.sightings[name] = ()
        return name

    def room(self, name, coverage=1.0):
        """Another one. The building has no more."""
        places = self.evidence.places
        places.append(Place(len(places) + 1, "", (name,) if name else (), 12, coverage, False, (self.keyframe(),)))
        self.evidence.unexplored = False
        return self

    def put(self, label, x=0.0, z=0.4, walked_m=(0, 1), score=0.5, room=1, y=0.0, size=(0.5, 0.4), colour=None):
        """Seen from two sides, with the classifier's agreement."""
        number, box = len(self.evidence.instances) + 1, (0.2, 0.2, 0.6, 0.6)
        names = next((place.names for place in self.evidence.places if place.id == room), ())
        views = zip((Pose(x - 2, y), Pose(x, y - 2)), walked_m, strict=True)
        seen = tuple(
            Sighting(label, score, box, (x, y, z), *size, pose, m, self.keyframe(), number, "agrees", size[0])
            for pose, m in views
        )
        instance = Instance(number, label, (x, y, z), *size, "", "confirmed", seen, True, {}, room, names, score)
        self.evidence.instances[number] = instance
        return self.read(visual_questions.colour(label), colour) if colour else self

    def read(self, asked, reply, sure=True):
        """Of the object that was put last, in both of its views."""
        instance = list(self.evidence.instances.values())[-1]
        for view in instance.sightings:
            reading = Reading(view.keyframe, asked.text, reply, 0.9, instance.id, "classifier", sure)
            self.evidence.readings.setdefault(view.keyframe, []).append(reading)
        return self

    def offer(self, text, choice=None, cited=("k2",), reply="off", sure=True):
        async def read(keyframe, queries, of):
            reading = Reading(keyframe, queries[0].text, reply, 0.95, of.instance, "classifier", sure)
            self.evidence.readings.setdefault(keyframe, []).append(reading)
            return [reading]

        return asyncio.run(check_answer(self.evidence, SimpleNamespace(read=read), text, choice, cited))

    def concludes(self):
        """The choice or text that the rules give and the gate accepts, or None."""
        answer = conclude(self.evidence)
        try:
            accepted = not answer.unknown and self.offer(answer.text, answer.choice, answer.citations)
        except Refusal:
            return None
        return (answer.choice or answer.text) if accepted else None
