"""`navmcp sites`."""

from __future__ import annotations

import json
from datetime import datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.records import Json
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.settings.site import site_name
from navmcp_edge.core.text import printable
from navmcp_edge.interfaces.cli.options import JsonFlag, with_settings
from navmcp_edge.interfaces.cli.terminal import output

if TYPE_CHECKING:
    from navmcp_edge.runtime.sites.folder import SiteFolder

sites_app = typer.Typer(help="List, export, import and forget the saved maps of buildings.", no_args_is_help=True)
Name = Annotated[str, typer.Argument(metavar="NAME", show_default=False)]


@sites_app.command("list")
@with_settings("storage")
def list_sites(settings: Settings, as_json: JsonFlag = False) -> None:
    """Show the saved sites."""
    folder = _folder(settings)
    sites = [_summary(folder, name) for name in folder.names()]
    if as_json:
        print(json.dumps({"sites": sites}))
        return
    line = (
        "{name}: {area_m2:.0f} m2, {objects} objects, {places} named places, {lines} keep-out lines; saved {saved_at}"
    )
    for site in sites:
        output.print(printable(("{name}: {error}" if "error" in site else line).format_map(site)))
    if not sites:
        output.print("No site has been saved. Give --site NAME to `navmcp ask` or `navmcp serve`.")


@sites_app.command("export")
@with_settings("storage")
def export_site(
    settings: Settings, name: Name, out: Annotated[Path, typer.Argument(metavar="[FOLDER]")] = Path()
) -> None:
    """Write a site as a picture and YAML for ROS's map_server, and as a file for `navmcp sites import`."""
    from navmcp_edge.runtime.sites.export import export
    from navmcp_edge.runtime.sites.site import read_site

    folder, name = _folder(settings), _checked(name)
    if out.resolve() == folder.path.resolve():
        raise BadInput("That is the folder in which the sites are kept. Choose another.")
    for file in export(read_site(folder.require(name)), name, out):
        output.print(printable(str(file)))


@sites_app.command("import")
@with_settings("storage")
def import_site(
    settings: Settings,
    file: Annotated[Path, typer.Argument(metavar="FILE", show_default=False)],
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", show_default="the file's")] = None,
) -> None:
    """Take in a site that another robot has exported."""
    from navmcp_edge.runtime.sites.site import read_site

    site, name = read_site(file).for_another_robot(), _checked(file.stem if name is None else name)
    _folder(settings).save(name, site, new=True)
    output.print(printable(f'Imported the site "{name}".'))


@sites_app.command("forget")
@with_settings("storage")
def forget_site(settings: Settings, name: Name) -> None:
    """Delete a site, with its named places and keep-out lines. First end any process that uses it."""
    _folder(settings).forget(name := _checked(name))
    output.print(printable(f'Forgot the site "{name}".'))


def _folder(settings: Settings) -> SiteFolder:
    from navmcp_edge.runtime.sites.folder import SiteFolder

    return SiteFolder(settings.storage.state_dir)


def _checked(name: str) -> str:
    try:
        return site_name(name)
    except ValueError as error:
        raise BadInput(f"{name[:70]!r} will not do: {error}.") from None


def _summary(folder: SiteFolder, name: str) -> Json:
    from navmcp_edge.mapping.canvas import CELL_M, FREE
    from navmcp_edge.runtime.sites.site import read_site

    try:
        site = read_site(folder.file(name))
    except BadInput as error:
        return {"name": name, "error": str(error)}
    contents = site.contents
    return {
        "name": name,
        "saved_at": datetime.fromtimestamp(contents.saved_at, timezone.utc).isoformat(timespec="seconds"),
        "area_m2": round(int(site.occupancy.layers[FREE].sum()) * CELL_M**2, 1),
        "rooms": [room["name"] for room in contents.sketch.get("rooms", ())],
        **{kind: len(getattr(contents, kind)) for kind in ("objects", "signs", "places", "lines")},
    }
