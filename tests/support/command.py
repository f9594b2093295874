"""The command line, run in the test's own process."""

import sys
from unittest.mock import patch

import pytest

from navmcp_edge.interfaces.cli import main as cli


def navmcp(capsys, *arguments):
    """Its exit code, output and errors."""
    with patch.object(sys, "argv", ["navmcp", *map(str, arguments)]), pytest.raises(SystemExit) as ended:
        cli.main()
    return ended.value.code or 0, *capsys.readouterr()
