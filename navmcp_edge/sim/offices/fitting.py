"""What stands in each kind of room, and the signs outside it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

from navmcp_edge.core.geometry import Pose
from navmcp_edge.sim.furniture import living, signs, workplace
from navmcp_edge.sim.furniture.paint import BLACK, ENAMEL, FABRICS, IRON, WOODS
from navmcp_edge.sim.furniture.shapes import placed
from navmcp_edge.sim.furniture.signs import Ink, Line
from navmcp_edge.sim.furniture.suites import Piece
from navmcp_edge.sim.offices.plan import Bay, Use
from navmcp_edge.sim.offices.style import TRADES, Style
from navmcp_edge.sim.scene import Part
from navmcp_edge.sim.shell import LINTEL_M

Pieces = Iterator[Piece]


def piece(label: str, parts: list[Part], pose: Pose, lift_m: float = 0.0, **facts: Any) -> Piece:
    return Piece(label, placed(parts, pose, lift_m), **facts)


def _door_sign(bay: Bay, style: Style) -> Pieces:
    """Beside the door, and well away from the next room's."""
    number = bay.name.removeprefix(bay.use).strip()
    words = style.cased(bay.use.title())
    lines = [(number, 0.11), (words, 0.048)] if number else [(words, 0.08)]
    plate = signs.plate(lines, (0.38, 0.24), style.plate_m, style.plates)
    yield piece("door sign", plate, bay.outside(bay.door_x - bay.door_m / 2 - 0.34), text=number or words)
    yield piece("window", workplace.glazing(1.3, IRON, frosted=True), bay.outside(1.0 - bay.width_m / 2))


def _table_with_chairs(bay: Bay, style: Style, length_m: float, rows: tuple[float, ...]) -> Pieces:
    """On the side away from the door, which leaves an aisle from there to the back wall."""
    x, y = 1.05 - bay.width_m / 2, 0.9
    yield piece("table", living.table(0.9, length_m, living.TABLE_HEIGHT_M, style.wood), bay.at(x, y))
    for along in rows:
        for side in (-1, 1):
            pose = bay.at(x + side * 0.75, y + along, side * math.pi / 2)
            yield piece("chair", workplace.meeting_chair(style.seats), pose)


def _meeting_room(bay: Bay, style: Style) -> Pieces:
    yield from _door_sign(bay, style)
    yield from _table_with_chairs(bay, style, 1.7, (0.45, 1.25))
    code, (title, prompt) = style.code(), style.cast_words
    clock = f"{style.chance.randrange(9, 18)}:{style.chance.randrange(60):02}"
    lines = [(title, 0.085), (prompt, 0.075), (code, 0.2), (f"Guest Wi-Fi    {clock}", 0.055)]
    yield piece("screen", signs.wall_screen(lines, style.screen_m, style.screens), bay.back(0.4), on=True, text=code)
    yield piece("whiteboard", workplace.whiteboard(), bay.near_side(2.4))


def _backpack(style: Style, pose: Pose) -> Piece:
    colour, brand = next(style.bag_colours), style.cased(next(style.brands))
    return piece("backpack", workplace.branded_backpack(FABRICS[colour], brand), pose, colour=colour, text=brand)


def _office(bay: Bay, style: Style) -> Pieces:
    yield from _door_sign(bay, style)
    chance = style.chance
    for y in (1.1, 2.7):
        desk, on = bay.far_side(y), chance.random() < 0.5
        yield piece("desk", living.table(1.4, 0.7, living.TABLE_HEIGHT_M, ENAMEL), desk)
        yield piece("monitor", living.screen(0.55, on), desk.compose(Pose(0, 0.1)), living.TABLE_HEIGHT_M, on=on)
        yield piece("chair", workplace.meeting_chair(style.seats), desk.compose(Pose(0, 1.0, math.pi)))
    wall = chance.choice((bay.back(chance.uniform(0, 1.2)), bay.near_side(chance.uniform(2.2, 3.2))))
    yield _backpack(style, wall.compose(Pose(0, 0.12, chance.uniform(-0.3, 0.3))))
    brand = next(style.brands)  # A decoy: another brand in the same room as the backpack.
    poster = signs.plate([(brand, 0.15), ("Ideas at work", 0.06)], (0.8, 0.55), 1.5, style.shop_ink())
    yield piece("poster", poster, bay.back(-0.6), text=brand)


def _kitchen(bay: Bay, style: Style) -> Pieces:
    yield from _door_sign(bay, style)
    yield from _table_with_chairs(bay, style, 0.9, (0.45,))
    chance, units = style.chance, bay.back(1.1 - bay.width_m / 2)
    yield piece("cabinet", living.chest(1.8, 0.55, 0.9, style.wood, 3, 1), units)
    yield piece("coffee machine", workplace.coffee_machine(), units, 0.9)
    colour = chance.choice(("white", "black", "red", "green", "yellow", "grey"))
    wall = chance.choice((bay.back(chance.uniform(0.5, 1.3)), bay.near_side(chance.uniform(2.4, 3.3))))
    yield piece("water dispenser", workplace.water_dispenser(FABRICS[colour]), wall, colour=colour)
    yield _backpack(style, bay.far_side(2.6))


def _shop_front(bay: Bay, style: Style, lines: list[Line], name: str, is_open: bool) -> Pieces:
    ink, word = style.shop_ink(), "OPEN" if is_open else "CLOSED"
    yield piece("shop sign", signs.fascia(lines, bay.width_m - 1.0, ink), bay.outside(0), text=name)
    window = bay.outside(1.05 - bay.width_m / 2)
    yield piece("window", workplace.glazing(1.5, ink.ground, frosted=False), window)
    hours = [(word, 0.14), (f"Mon-Fri {style.chance.choice((8, 9))}:00-{style.chance.choice((16, 17, 18))}:00", 0.04)]
    card = signs.plate(hours, (0.55, 0.3), style.plate_m, Ink(ENAMEL, FABRICS["green" if is_open else "red"], True))
    yield piece("hours sign", card, bay.outside(-0.8).compose(Pose(0, 0.01)), text=word)
    if not is_open:
        yield piece("shutter", workplace.shutter(bay.door_m, LINTEL_M), bay.outside(bay.door_x))
    yield piece("counter", workplace.shop_counter(2.2, ink.ground), bay.back(0.3))


def _coffee_shop(bay: Bay, style: Style) -> Pieces:
    brand = next(style.brands)
    wordings: tuple[list[Line], ...] = (
        [(style.cased(f"{brand} Coffee"), 0.32)],
        [(style.cased(f"Cafe {brand}"), 0.32)],
        [(style.cased(brand), 0.25), ("coffee shop", 0.12)],
    )
    yield from _shop_front(bay, style, style.chance.choice(wordings), brand, True)
    yield piece("coffee machine", workplace.coffee_machine(), bay.back(0.6), workplace.COUNTER_M)
    menu = [(f"{drink}  {style.chance.randrange(25, 48) / 10:.2f}", 0.09) for drink in ("Espresso", "Latte", "Tea")]
    yield piece("menu", signs.plate(menu, (0.9, 0.55), 1.85, Ink(BLACK, ENAMEL)), bay.back(-0.2))
    yield piece("table", living.table(0.6, 0.6, living.TABLE_HEIGHT_M, WOODS[1]), bay.far_side(1.3))
    yield piece("chair", living.chair(WOODS[1]), bay.at(0.4 - bay.width_m / 2, 0.45))


def _post_office(bay: Bay, style: Style) -> Pieces:
    name = style.cased("Post Office")
    yield from _shop_front(bay, style, [(name, 0.32)], name, style.post_open)
    yield piece("parcels", workplace.parcels(style.chance), bay.far_side(1.6))


def _shop(bay: Bay, style: Style) -> Pieces:
    """Open when the post office is closed, and the other way round, so that the wrong sign gives the wrong answer."""
    name = style.cased(f"{next(style.brands)} {style.chance.choice(TRADES)}")
    yield from _shop_front(bay, style, [(name, 0.3)], name, not style.post_open)
    yield piece("bookshelf", living.bookshelf(style.chance, style.wood), bay.far_side(1.5))


def _elevator_hall(bay: Bay, style: Style) -> Pieces:
    chance = style.chance
    name = style.cased(chance.choice(("Elevators", "Elevator Hall", "Lifts")))
    yield piece("hall sign", signs.fascia([(name, 0.26)], 1.9, style.plates), bay.outside(0), text=name)
    count, storey = chance.randint(2, 5), style.wing if style.wing.isdigit() else "G"
    facing = min(count, chance.choice((2, 3)) if count < 5 else 3)
    poses = [bay.back((index - (facing - 1) / 2) * 1.7) for index in range(facing)]
    for pose in [*poses, bay.near_side(2.0), bay.far_side(2.0)][:count]:
        yield piece("elevator", workplace.lift(storey), pose)
    yield piece("plant", living.plant(chance), bay.far_side(0.5))


FITTINGS: dict[Use, Callable[[Bay, Style], Pieces]] = {
    "meeting room": _meeting_room,
    "office": _office,
    "kitchen": _kitchen,
    "coffee shop": _coffee_shop,
    "post office": _post_office,
    "shop": _shop,
    "elevator hall": _elevator_hall,
}
