"""Parts to and from glTF, which has y up and linear colour factors."""

from __future__ import annotations

import io
import json
import struct
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
import trimesh
from pydantic import TypeAdapter, ValidationError

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.sensing import Image
from navmcp_edge.sim.scene import MAX_REACH_M, TEXTURE_SIDE, WHITE, Part, Person, Rgb, Scene

# A scene at these limits still leaves room for the models on a laptop with 8 GB.
MAX_BYTES = 200_000_000
MAX_TRIANGLES = 2_000_000
MAX_PARTS = 20_000
MAX_TEXELS = 200_000_000
MAX_PEOPLE = 50
PEOPLE_KEY = "navmcp_people"
"""In the `extras` of a glTF scene."""
NO_DEPTH = "navmcp_no_depth"
"""The name of a material that gives a depth camera no reading."""

Y_UP_TO_Z_UP = np.array([[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1.0]])
_COMPRESSIONS = {"EXT_meshopt_compression", "KHR_meshopt_compression"}
_TRIANGLE_LIST = 4


def load_scene(path: Path, scale: float = 1.0) -> Scene:
    """Raises `BadInput` if the file is missing, damaged, empty or too large. `scale` is its unit, in metres."""
    if not path.is_file():
        raise BadInput(f"There is no scene file at {path}. Give the path of a .glb or .gltf file.")
    try:
        _limit(path, path.stat().st_size, MAX_BYTES, "bytes")
        data = path.read_bytes()
        binary = data.startswith(b"glTF")
        _check_header(path, json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]] if binary else data))
        resolver = trimesh.resolvers.FilePathResolver(str(path))
        loaded = trimesh.load_scene(io.BytesIO(data), "glb" if binary else "gltf", resolver=resolver, process=False)
        parts = _placed_parts(path, loaded, scale)
    except BadInput:
        raise
    except OSError as error:
        raise BadInput(f"The scene {path}, or a file that it names, is damaged or unreadable: {error}.") from error
    except Exception as error:  # trimesh reports a damaged file with whichever error its parser runs into.
        raise BadInput(f"The scene {path} is damaged or is not glTF 2. Export it again as .glb.") from error
    if not parts:
        raise BadInput(f"The scene {path} has no triangles. Export it again with its meshes.")
    return Scene(parts, _people(path, loaded.metadata.get(PEOPLE_KEY, [])))


def _people(path: Path, listed: Any) -> list[Person]:
    try:
        people = TypeAdapter(list[Person]).validate_python(listed)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, (PEOPLE_KEY, *problem["loc"])))
        raise BadInput(f"The scene {path} has a bad {where}: {problem['msg']}. Correct it, or remove it.") from None
    _limit(path, len(people), MAX_PEOPLE, "people")
    return people


def _limit(path: Path, count: int, most: int, unit: str) -> None:
    if count > most:
        raise BadInput(f"The scene {path} is too large: {count:,} {unit}, and the limit is {most:,}. Simplify it.")


def _check_header(path: Path, header: dict[str, Any]) -> None:
    """Refuse from the table of contents alone, since a small file can ask for any amount of memory."""
    if compressed := _COMPRESSIONS.intersection(header.get("extensionsRequired", ())):
        raise BadInput(f"The scene {path} needs {min(compressed)}. Export it again without compression.")
    files = [item["uri"] for item in (*header.get("buffers", ()), *header.get("images", ())) if "uri" in item]
    files = [uri for uri in files if not uri.startswith("data:")]
    if any("://" in uri for uri in files):
        raise BadInput(f"The scene {path} refers to a URL, and nothing is fetched. Export it as one .glb file.")
    _limit(path, sum((path.parent / name).stat().st_size for name in files), MAX_BYTES, "bytes")

    nodes, accessors = header.get("nodes", ()), header.get("accessors", ())
    meshes = [mesh["primitives"] for mesh in header.get("meshes", ())]
    placed = [meshes[node["mesh"]] for node in nodes if "mesh" in node]
    _limit(path, max(len(nodes), sum(map(len, meshes)), sum(map(len, placed))), MAX_PARTS, "parts")

    def triangles(primitive: dict[str, Any]) -> int:
        corners = int(accessors[primitive.get("indices", primitive["attributes"]["POSITION"])]["count"])
        return corners // 3 if primitive.get("mode", _TRIANGLE_LIST) == _TRIANGLE_LIST else corners

    for group in (placed, meshes):
        _limit(path, sum(triangles(primitive) for mesh in group for primitive in mesh), MAX_TRIANGLES, "triangles")
    _limit(path, sum(abs(accessor["count"]) for accessor in accessors), 15 * MAX_TRIANGLES, "vertex values")
    reached = [child for node in nodes for child in node.get("children", ())]
    reached += header["scenes"][header.get("scene", 0)].get("nodes", ()) if header.get("scenes") else ()
    if len(set(reached)) < len(reached):
        raise ValueError("The nodes do not form a tree.")


def _placed_parts(path: Path, loaded: Any, scale: float) -> list[Part]:
    textures = _Textures(path)
    shapes = {
        name: replace(_part(mesh, textures), gives_depth=_material_name(mesh) != NO_DEPTH)
        for name, mesh in loaded.geometry.items()
        if isinstance(mesh, trimesh.Trimesh) and len(mesh.faces)
    }
    placings = (loaded.graph[node] for node in loaded.graph.nodes_geometry)
    to_metres = np.diag([scale, scale, scale, 1]) @ Y_UP_TO_Z_UP
    parts = [shapes[name].transformed(to_metres @ matrix) for matrix, name in placings if name in shapes]
    if not all(np.all(np.abs(part.vertices) <= MAX_REACH_M) for part in parts):
        raise BadInput(
            f"The scene {path} has points not within {MAX_REACH_M:.0f} m of its origin. "
            "If it is not in metres, give --scale: 0.001 for millimetres."
        )
    return parts


class _Textures:
    """Decodes each picture once, however many materials share it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._texels = 0
        self._decoded: dict[int, Image] = {}

    def decode(self, picture: PIL.Image.Image | None) -> Image | None:
        if picture is None:
            return None
        if id(picture) not in self._decoded:
            self._texels += picture.width * picture.height
            _limit(self._path, self._texels, MAX_TEXELS, "texture pixels")
            shrunk = picture.convert("RGB")
            shrunk.thumbnail((TEXTURE_SIDE, TEXTURE_SIDE))
            self._decoded[id(picture)] = np.asarray(shrunk)
        return self._decoded[id(picture)]


def _part(mesh: Any, textures: _Textures) -> Part:
    vertices, faces, visual = np.array(mesh.vertices), np.array(mesh.faces), mesh.visual
    used, faces = np.unique(faces, return_inverse=True)
    vertices, faces = vertices[used], faces.reshape(-1, 3)
    if visual.kind == "vertex":
        return _painted(vertices, faces, visual.vertex_colors[used], np.ones(3))
    if visual.kind != "texture":
        return Part(vertices, faces)

    material = visual.material
    factor = np.ones(3) if material.baseColorFactor is None else material.baseColorFactor[:3] / 255
    texture = textures.decode(material.baseColorTexture)
    glows = False
    if material.emissiveFactor is not None:
        emitted = np.clip(material.emissiveFactor, 0, 1), textures.decode(material.emissiveTexture)
        # A part has one colour here, so it takes whichever of the two would show more in a lit room.
        if glows := _brightness(*emitted) > _brightness(factor, texture) / 2:
            factor, texture = emitted
    if texture is not None and visual.uv is not None:
        return Part(vertices, faces, _rgb(factor), texture, visual.uv[used] * (1, -1) + (0, 1), glows)
    if "color" in visual.vertex_attributes and not glows:
        return _painted(vertices, faces, visual.vertex_attributes["color"][used], factor)
    return Part(vertices, faces, _rgb(factor), glows=glows)


def _material_name(mesh: Any) -> str | None:
    return mesh.visual.material.name if mesh.visual.kind == "texture" else None


def _brightness(factor: Floats, texture: Image | None) -> float:
    return float(np.mean(factor) * (1 if texture is None else np.mean(_linear(texture[::8, ::8] / 255))))


def _painted(vertices: Floats, faces: Any, colours: Any, factor: Floats) -> Part:
    """A part has no vertex colours, so each face points at the texel that holds its mean colour."""
    linear = colours[:, :3] / (np.iinfo(colours.dtype).max if colours.dtype.kind in "iu" else 1)
    shades = np.round(_srgb(np.clip(linear[faces].mean(axis=1) * factor, 0, 1)) * 255).astype(np.uint8)
    palette, shade = np.unique(shades, axis=0, return_inverse=True)
    side = int(np.ceil(np.sqrt(len(palette))))
    uv = (np.stack([shade.ravel() % side, shade.ravel() // side], axis=-1) + 0.5) / side
    corners = np.arange(faces.size).reshape(-1, 3)
    return Part(vertices[faces.ravel()], corners, WHITE, np.resize(palette, (side, side, 3)), uv.repeat(3, axis=0))


def _srgb(linear: Floats) -> Floats:
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def _linear(srgb: Floats) -> Floats:
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def _rgb(linear: Floats) -> Rgb:
    red, green, blue = np.clip(_srgb(linear), 0, 1).tolist()
    return red, green, blue


def save_scene(scene: Scene, path: Path) -> None:
    path.write_bytes(glb_bytes(scene.parts, scene.people))


def glb_bytes(parts: Sequence[Part], people: Sequence[Person] = ()) -> bytes:
    scene = trimesh.Scene(metadata={PEOPLE_KEY: [each.model_dump(mode="json") for each in people]} if people else None)
    for index, part in enumerate(parts):
        factor = _linear(np.array(part.rgb)).tolist()
        picture = None if part.texture is None else PIL.Image.fromarray(part.texture)
        if part.glows:
            colour = {"baseColorFactor": [0.0, 0.0, 0.0, 1.0], "emissiveFactor": factor, "emissiveTexture": picture}
        else:
            colour = {"baseColorFactor": [*factor, 1.0], "baseColorTexture": picture}
        name = None if part.gives_depth else NO_DEPTH
        material = trimesh.visual.material.PBRMaterial(name, metallicFactor=0.0, doubleSided=True, **colour)
        uv = None if part.uv is None else part.uv * (1, -1) + (0, 1)
        upright = part.transformed(Y_UP_TO_Z_UP.T)
        visual = trimesh.visual.TextureVisuals(uv=uv, material=material)
        mesh = trimesh.Trimesh(upright.vertices, upright.faces, visual=visual, process=False)
        scene.add_geometry(mesh, geom_name=f"part{index}")
    return bytes(scene.export(file_type="glb", include_normals=False))
