"""The `navmcp` command. Each command imports what is slow only when it runs."""

from __future__ import annotations

import sys
from importlib.metadata import version
from typing import Annotated, Any

import typer

from navmcp_edge.core.errors import BadInput, NavmcpError
from navmcp_edge.core.result import EXIT_CODES
from navmcp_edge.core.text import printable
from navmcp_edge.interfaces.cli.ask import ask, patrol
from navmcp_edge.interfaces.cli.bench import bench_app
from navmcp_edge.interfaces.cli.calibrate import calibrate
from navmcp_edge.interfaces.cli.export import export_app
from navmcp_edge.interfaces.cli.options import MayRecord
from navmcp_edge.interfaces.cli.orders import orders
from navmcp_edge.interfaces.cli.replay import replay
from navmcp_edge.interfaces.cli.report import missions, report
from navmcp_edge.interfaces.cli.resume import resume
from navmcp_edge.interfaces.cli.scripts import habitat_shim, streamvln_adapter
from navmcp_edge.interfaces.cli.service import arm, mcp, queue, serve, status, stop
from navmcp_edge.interfaces.cli.sites import sites_app
from navmcp_edge.interfaces.cli.terminal import errors
from navmcp_edge.interfaces.doctor import doctor

BAD_USAGE = 2

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
for command in (ask, patrol, resume, missions, report, replay, mcp, serve, status, stop, arm, queue, orders):
    app.command(cls=MayRecord if command in (ask, patrol, serve) else None)(command)
for command in (doctor, calibrate, habitat_shim, streamvln_adapter):
    app.command()(command)
app.add_typer(sites_app, name="sites")
app.add_typer(export_app, name="export")
app.add_typer(bench_app, name="bench")


@app.callback(invoke_without_command=True)
def _navmcp(
    context: typer.Context, show: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Ask a robot about the place it is in."""
    if show or context.invoked_subcommand is None:
        print(version("navmcp-edge") if show else context.get_help())
        raise typer.Exit


def main() -> None:
    command = typer.main.get_command(app)
    _hide_types_of_flags(command)
    try:
        code = command(standalone_mode=False)
    except NavmcpError as error:
        code = _complain(str(error), BAD_USAGE if isinstance(error, BadInput) else EXIT_CODES["failed"])
    except typer.TyperException as error:
        code = _complain(error.format_message(), BAD_USAGE)
    except typer.Abort:
        code = EXIT_CODES["stopped"]
    sys.exit(EXIT_CODES["stopped"] if code == 130 else code)  # Typer turns Ctrl-C into 130.


def _hide_types_of_flags(command: Any) -> None:
    """Typer's help would show `<bool>` beside each, as if it took a value."""
    for parameter in command.get_params(typer.Context(command)):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for inner in getattr(command, "commands", {}).values():
        _hide_types_of_flags(inner)


def _complain(message: str, code: int) -> int:
    errors.print(f"navmcp: {printable(message)}")
    return code
