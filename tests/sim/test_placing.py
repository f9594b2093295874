from dataclasses import replace

import numpy as np
import pytest
import trimesh

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.settings import SimSettings
from navmcp_edge.sim.gltf import Y_UP_TO_Z_UP, load_scene, save_scene
from navmcp_edge.sim.placing import open_scene
from navmcp_edge.sim.scene import WHITE, Scene, bounds, box

STOREY = [
    box((0, 0, -0.05), (6, 4, 0), WHITE),
    box((0, 0, 2.5), (6, 4, 2.55), WHITE),
    box((6, 0, 0), (6.1, 4, 2.5), WHITE),
]


def raised(height_m):
    return trimesh.transformations.translation_matrix((0, 0, height_m))


def opened(tmp_path, *matrices, **settings):
    save_scene(Scene([part.transformed(matrix) for matrix in matrices for part in STOREY]), tmp_path / "scene.glb")
    return np.array(bounds(open_scene(tmp_path / "scene.glb", SimSettings(**settings), (2, 1)).parts))


@pytest.mark.parametrize(
    ("matrix", "settings", "warning"),
    [
        (np.eye(4), {}, ""),
        (Y_UP_TO_Z_UP, {}, "--up-axis"),
        (Y_UP_TO_Z_UP, {"up_axis": "z"}, ""),
        (raised(-1.4), {}, "--floor-z"),
        (raised(3), {"floor_z": 3}, ""),
        (np.diag([100, 100, 100, 1]), {"scale": 0.01}, ""),
    ],
)
def test_a_scan_is_stood_upright_on_its_floor_and_a_guess_is_said(tmp_path, caplog, matrix, settings, warning):
    assert opened(tmp_path, matrix, **settings) == pytest.approx(np.array(bounds(STOREY)), abs=1e-4)
    assert warning in caplog.text if warning else not caplog.text


def test_a_scene_in_centimetres_is_refused_naming_the_scale(tmp_path):
    with pytest.raises(BadInput, match=r"255 m high.*--scale"):
        opened(tmp_path, np.diag([100, 100, 100, 1]) @ np.diag([1, 1, 255 / 260, 1]))


def test_storeys_under_the_start_are_listed_to_choose_from(tmp_path):
    with pytest.raises(BadInput, match=r"--floor-z as one of: 1\.00, 4\.00"):
        opened(tmp_path, raised(1), raised(4))


def test_a_draco_file_reads_like_a_plain_one(tmp_path):
    data = trimesh.Scene(trimesh.creation.box((4, 2, 6))).export(file_type="glb", extension_draco=True)
    assert b"KHR_draco_mesh_compression" in data
    (tmp_path / "draco.glb").write_bytes(data)
    assert bounds(load_scene(tmp_path / "draco.glb").parts)[1] == pytest.approx((2, 3, 1), abs=1e-3)


def test_a_file_keeps_which_parts_give_no_depth(tmp_path):
    save_scene(Scene([STOREY[0], replace(STOREY[1], gives_depth=False)]), tmp_path / "mat.glb")
    parts = sorted(load_scene(tmp_path / "mat.glb").parts, key=lambda part: part.vertices[:, 2].min())
    assert [part.gives_depth for part in parts] == [True, False]
