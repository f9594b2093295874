"""The robot of a replay: it is wherever the recording says, and nothing can make it move or look."""

from __future__ import annotations

from collections.abc import Iterable

from navmcp_edge.agent.gate.refusal import Refusal
from navmcp_edge.core.geometry import STILL, Pose, Twist
from navmcp_edge.core.intent import Done, Intent, Trip
from navmcp_edge.core.ports import Lanes, Robot
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.records import Instance, Keyframe
from navmcp_edge.core.sensing import RobotState
from navmcp_edge.core.targets import ObjectTarget
from navmcp_edge.perception.semantic_map import MapSnapshot
from navmcp_edge.runtime.drive import Drive
from navmcp_edge.runtime.mission_robot import MissionRobot

NAME = "replay"


class ReplayRobot:
    """Both the body and the camera."""

    def __init__(self, profile: RobotProfile) -> None:
        self.robot = Robot(NAME, profile, self, self)
        self.pose, self.epoch = Pose(), ""
        self.walked_m = self.held_s = 0.0

    def state(self) -> RobotState:
        return RobotState(0.0, self.pose, STILL, self.epoch)

    def move(self, velocity: Twist) -> None:
        pass

    def stop(self) -> None:
        pass

    def depth(self) -> None:
        pass

    def view(self, *, still: bool = False) -> None:
        pass


class ReplayDrive(Drive):
    """Never run, and so never armed."""

    def __init__(self, replay_robot: ReplayRobot, lanes: Lanes) -> None:
        super().__init__(replay_robot.robot, lanes, lambda _: None)
        self._replay_robot = replay_robot

    @property
    def walked_m(self) -> float:
        return self._replay_robot.walked_m

    @property
    def held_s(self) -> float:
        return self._replay_robot.held_s


class ReplayMissionRobot(MissionRobot):
    """Where a robot would walk up to something, this one judges the best view that was recorded."""

    async def travel(self, intent: Intent) -> Trip:
        snapshot, wanted = await self.settle(intent.wanted), intent.wanted
        found = [instance for instance in wanted.among(snapshot.instances) if instance.inspected] if wanted else []
        done = Done("exhausted", "this is a recording, and all of it has been seen; answer from the evidence")
        if found and not intent.find_all:
            done = Done("found", instance=found[0].id)
        return Trip(done, 0.0, snapshot.pose, tuple(self._evidence.keyframes), tuple(snapshot.places))

    async def look(self, *, still: bool = False) -> Keyframe:
        raise Refusal("This is a recording, so there is no new view to take. Name a stored keyframe.")

    async def look_up(self, up_rad: float) -> Keyframe:
        return await self.look()

    async def settle(self, wanted: ObjectTarget | None) -> MapSnapshot:
        """Check whatever might be the object."""
        snapshot = await self.commit_findings()
        if wanted is None:
            return snapshot
        for sought in filter(None, (wanted.near, wanted)):
            await self._inspect(filter(sought.unsettled, snapshot.instances), sought.attributes)
        return await self.commit_findings()

    async def _inspect(self, instances: Iterable[Instance], attributes: tuple[str, ...]) -> None:
        # A crop from further off could reject what is really there, and so make a false "no". That stays open.
        range_m = self._semantic_map.occupancy.reach.range_m
        for instance in (i for i in instances if i.sightings and i.best.range_m <= range_m):
            self._report(f"checking the {instance.label} in {instance.best.keyframe}")
            await self.inspector.inspect(instance.id, attributes)
