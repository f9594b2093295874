"""Whether a screen is lit, from its pixels. A small summarizer barely tells on from off, but a lit screen is plain
to measure."""

from __future__ import annotations

from navmcp_edge.agent.language.names import is_kind_of
from navmcp_edge.core.perception import Query, Reply
from navmcp_edge.core.records import Sighting
from navmcp_edge.core.sensing import Image

_SCREENS = ("tv", "monitor", "screen", "display")
_BRIGHT = 0.4
_COLOURED = 0.15
_TEXTURED = 0.15
_ODDS = 20.0


def weigh_screen(reply: Reply, query: Query, picture: Image, sighting: Sighting) -> Reply:
    """An on-or-off reply about a screen, with its brightness weighed in. Any other reply is left as it is."""
    if sorted(query.options) != ["off", "on"] or not any(is_kind_of(sighting.label, kind) for kind in _SCREENS):
        return reply
    odds = _odds_of_lit(picture, sighting)
    weights = [
        p * (odds if option == "on" else 1) for option, p in zip(query.options, reply.probabilities, strict=True)
    ]
    return Reply(query.options[weights.index(max(weights))], tuple(weight / sum(weights) for weight in weights))


def _odds_of_lit(picture: Image, sighting: Sighting) -> float:
    """Bright with colour or detail speaks for on, and dark for off. A plain pale panel says nothing."""
    (left, top, right, bottom), (height, width) = sighting.box, picture.shape[:2]
    # The box also takes in the bezel, the stand, and wall beside a screen that is seen askew.
    rows = slice(*(round((top + share * (bottom - top)) * height) for share in (0.2, 0.7)))
    columns = slice(*(round((left + share * (right - left)) * width) for share in (0.2, 0.8)))
    panel = picture[rows, columns].reshape(-1, 3) / 255
    if not len(panel):
        return 1.0
    value = panel.max(axis=1)
    lit_share = (value > _BRIGHT).mean()
    if lit_share < 0.05:
        return 1 / _ODDS
    vivid = (value - panel.min(axis=1)).mean() > _COLOURED or value.std() > _TEXTURED
    return _ODDS if lit_share > 0.3 and vivid else 1.0
