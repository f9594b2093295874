import base64
import json
from dataclasses import replace

import numpy as np
import pytest

from navmcp_edge.core.errors import BadInput
from navmcp_edge.sim import gltf
from navmcp_edge.sim.furniture.paint import landscape
from navmcp_edge.sim.furniture.shapes import panel
from navmcp_edge.sim.gltf import load_scene, save_scene
from navmcp_edge.sim.scene import Scene
from tests.support.scenes import GREEN, block, room

CORNERS = [(0, 0, 0), (1, 0, 0), (0, 2, 0)]


def triangle_file(folder, corners=CORNERS, primitive=(), **changes):
    """One triangle; accessor 1 holds a colour for each corner."""
    data = np.array([corners, [(0.214, 0, 1)] * 3], "<f4").tobytes()
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, **dict(primitive)}]}],
        "accessors": [{"bufferView": view, "componentType": 5126, "count": 3, "type": "VEC3"} for view in (0, 1)],
        "bufferViews": [{"buffer": 0, "byteOffset": offset, "byteLength": 36} for offset in (0, 36)],
        "buffers": [
            {"byteLength": 72, "uri": "data:application/octet-stream;base64," + base64.b64encode(data).decode()}
        ],
    }
    path = folder / "scene.gltf"
    path.write_text(json.dumps(document | changes))
    return path


def test_a_scene_survives_being_written_and_read(tmp_path):
    picture = panel((0, 1), 0, (0, 1), landscape(0))
    parts = [block(1, 2, rgb=GREEN), picture, replace(picture, glows=True), replace(block(0, 0, rgb=GREEN), glows=True)]
    save_scene(Scene(parts), tmp_path / "scene.glb")
    read = sorted(
        load_scene(tmp_path / "scene.glb").parts, key=lambda part: (part.glows, part.glows == (part.uv is None))
    )
    for before, after in zip(parts, read, strict=True):
        assert after.triangles == pytest.approx(before.triangles)
        assert after.rgb == pytest.approx(before.rgb, abs=0.015)
        assert after.glows == before.glows
        assert np.array_equal(after.texture, before.texture)
        assert np.array_equal(after.uv, before.uv)


def test_nested_transforms_apply_and_y_up_becomes_z_up(tmp_path):
    nodes = [{"children": [1], "translation": [10, 0, -5]}, {"mesh": 0, "scale": [2, 2, 2]}]
    (part,) = load_scene(triangle_file(tmp_path, nodes=nodes)).parts
    assert part.vertices.tolist() == [[10, 5, 0], [12, 5, 0], [10, 5, 4]]


def test_a_buffer_may_lie_beside_the_file(tmp_path):
    (tmp_path / "mesh.bin").write_bytes(np.array([CORNERS] * 2, "<f4").tobytes())
    assert len(load_scene(triangle_file(tmp_path, buffers=[{"byteLength": 72, "uri": "mesh.bin"}])).triangles) == 1


def test_linear_colour_factors_become_srgb(tmp_path):
    materials = [{"pbrMetallicRoughness": {"baseColorFactor": [0.214, 0, 1, 1]}}]
    (part,) = load_scene(triangle_file(tmp_path, primitive={"material": 0}, materials=materials)).parts
    assert part.rgb == pytest.approx((0.5, 0, 1), abs=0.005)


@pytest.mark.parametrize("material", [{}, {"material": 0}])
def test_vertex_colours_are_kept(tmp_path, material):
    primitive = {"attributes": {"POSITION": 0, "COLOR_0": 1}, **material}
    (part,) = load_scene(triangle_file(tmp_path, primitive=primitive, materials=[{"doubleSided": True}])).parts
    assert part.texture[0, 0] == pytest.approx((128, 0, 255), abs=1)


def refusal(path):
    with pytest.raises(BadInput) as caught:
        load_scene(path)
    assert "\n" not in str(caught.value)
    assert str(path) in str(caught.value)
    return str(caught.value)


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    assert "no scene file" in refusal(tmp_path / "absent.glb")
    assert "no scene file" in refusal(tmp_path)


@pytest.mark.parametrize("kept", [0, 3, 16, 200, -40])
def test_a_truncated_file_is_refused(tmp_path, kept):
    (tmp_path / "cut.glb").write_bytes(gltf.glb_bytes(room().parts)[:kept])
    assert "damaged" in refusal(tmp_path / "cut.glb")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"nodes": [{}]}, "no triangles"),
        ({"nodes": [{"mesh": 7}]}, "damaged"),
        ({"nodes": [{"children": [1]}, {"mesh": 0, "children": [0]}]}, "damaged"),
        ({"corners": [(np.nan, 0, 0), *CORNERS[1:]]}, "not within 1000 m"),
        ({"buffers": [{"byteLength": 72, "uri": "absent.bin"}]}, "unreadable"),
        ({"buffers": [{"byteLength": 72, "uri": "https://example.invalid/mesh.bin"}]}, "nothing is fetched"),
        ({"extensionsRequired": ["EXT_meshopt_compression"]}, "without compression"),
        ({"accessors": [{"componentType": 5126, "count": 3 * 10**9, "type": "VEC3"}]}, "1,000,000,000 triangles"),
        ({"nodes": [{"mesh": 0}] * (gltf.MAX_PARTS + 1)}, "20,001 parts"),
    ],
)
def test_an_unusable_scene_is_refused_with_its_cause(tmp_path, changes, cause):
    assert cause in refusal(triangle_file(tmp_path, **changes))


def test_an_oversized_file_is_refused_by_its_size(tmp_path):
    with (tmp_path / "huge.glb").open("wb") as file:
        file.truncate(gltf.MAX_BYTES + 1)
    assert "200,000,001 bytes" in refusal(tmp_path / "huge.glb")
