import numpy as np
import pytest

from navmcp_edge.perception.brightness import lamp_state, screen_state

BOX = (0.4, 0.3, 0.6, 0.7)


def picture(wall, thing):
    image = np.full((100, 100, 3), wall, np.uint8)
    image[30:70, 40:60] = thing
    return image


@pytest.mark.parametrize(("panel", "state"), [((40, 90, 220), "on"), (15, "off"), (200, None)])
def test_a_screen_is_on_if_vivid_and_off_if_dark_and_a_pale_one_says_nothing(panel, state):
    assert screen_state(picture(180, panel), BOX) == state


@pytest.mark.parametrize(("wall", "shade", "state"), [(140, 250, "on"), (220, 240, None), (140, 40, None)])
def test_a_lamp_is_on_only_if_it_outshines_the_room_and_is_never_proved_off(wall, shade, state):
    assert lamp_state(picture(wall, shade), BOX) == state


def test_a_shade_that_is_dimmer_than_a_window_says_nothing():
    image = picture(120, 200)
    image[:, :20] = 255
    assert lamp_state(image, BOX) is None
