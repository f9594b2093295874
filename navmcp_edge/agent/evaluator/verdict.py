"""What the evidence comes to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from navmcp_edge.agent.tools.schemas import Arguments
from navmcp_edge.core.records import Basis, Instance, Place, Reading

Value = bool | int | str | tuple[str, ...]


@dataclass(frozen=True)
class Need:
    """A call that would add to the evidence."""

    call: Arguments
    onward: bool = False
    """Whether a search that has covered one fitting room should go on to look for another."""


@dataclass(frozen=True)
class Verdict:
    value: Value | None
    """None until the evidence settles it."""
    says: str
    """A clause that states the fact; or, with no value, why there is none."""
    needs: tuple[Need, ...] = ()
    """Best first. A verdict with a value may still have some, which would make it surer."""
    objects: tuple[Instance, ...] = ()
    """Those that it is about, the subject first."""
    covered: tuple[Place, ...] = ()
    """The rooms whose search it rests on."""
    absent: str | None = None
    """The name of what it says is not there."""
    readings: tuple[Reading, ...] = ()
    assumptions: tuple[str, ...] = ()
    guess: Value | None = None
    landmarks: tuple[Instance, ...] = ()
    """Other objects that it names."""
    uncovered: bool = False
    """Whether there are places left to search, so that it does not show a thing to be absent."""

    @property
    def basis(self) -> Basis:
        return "read" if self.readings else "measured"


def joined(verdicts: Sequence[Verdict], value: Value | None, says: str) -> Verdict:
    """A verdict with this value, and the needs and evidence of all of these."""

    firsts = [instance for one in verdicts for instance in one.objects[:1]]
    return Verdict(
        value,
        says,
        tuple(need for one in verdicts for need in one.needs),
        (*firsts, *(instance for one in verdicts for instance in one.objects[1:])),
        tuple(place for one in verdicts for place in one.covered),
        next((one.absent for one in verdicts if one.absent), None),
        tuple(reading for one in verdicts for reading in one.readings),
        tuple(assumption for one in verdicts for assumption in one.assumptions),
        uncovered=any(one.uncovered for one in verdicts),
    )
