"""Checks of the computer itself: board, JetPack, power, memory, clock, disk, USB and the unit."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.settings.board import BoardSettings
from navmcp_edge.core.settings.planner import PlannerSettings
from navmcp_edge.interfaces.doctor.findings import GB, Finding

JETPACK_6_L4T = 36
EARLIEST_YEAR = 2025
"""A clock that reads an earlier year has not been set."""
MIN_FREE_GB, AMPLE_FREE_GB = 0.2, 2.0
USB_3_MBPS = 5000
_INTEL = "8086"


@dataclass(frozen=True)
class Computer:
    root: Path = Path("/")

    @property
    def is_jetson(self) -> bool:
        return (self.root / "etc/nv_tegra_release").exists()

    def board(self, expected: BoardSettings) -> Finding:
        if not self.is_jetson:
            return Finding("failed", "The settings are for a Jetson, and this is none. Take the board out of profiles.")
        model = self._read("proc/device-tree/model").strip("\0")
        if expected.soc is None:
            return Finding("warning", f"{model}, with no profile. Add orin-nano-8gb, orin-nx-16gb or thor to profiles.")
        if f"nvidia,{expected.soc}" not in self._read("proc/device-tree/compatible").split("\0"):
            return Finding("failed", f"{model} has no {expected.soc}. Name this board's own profile in profiles.")
        return Finding("ok", f"{model} ({expected.soc}).")

    def jetpack(self) -> Finding:
        release = re.match(r"# R(\d+) .*?REVISION: ([\d.]+)", self._read("etc/nv_tegra_release"))
        if release is None:
            return Finding("failed", "/etc/nv_tegra_release names no release. Install nvidia-l4t-core again.")
        name = f"L4T {release[1]}.{release[2]}"
        if int(release[1]) < JETPACK_6_L4T:
            return Finding("failed", f"{name} is older than JetPack 6. Reflash it; see docs/deploying.md.")
        if name.startswith(("L4T 36.2", "L4T 36.3")):
            return Finding(
                "warning", f"{name} is JetPack 6.0, whose TensorRT is too old. Upgrade to JetPack 6.1 or later."
            )
        if name == "L4T 36.4.7":
            return Finding("warning", f"{name} is reported to fail loading models (NvMap error 12). If so, upgrade it.")
        return Finding("ok", f"{name}.")

    def power_mode(self, expected: BoardSettings) -> Finding:
        mode = re.search(r"NV Power Mode: *(\S+)", _run("nvpmodel", "-q"))
        if mode is None:
            return Finding("failed", "nvpmodel names no power mode. Run `sudo nvpmodel -q --verbose` to see why.")
        if not expected.power_modes or mode[1] in expected.power_modes:
            return Finding("ok", f"{mode[1]}.")
        # A mode's number differs between modules and releases; its name does not.
        modes = re.findall(r"(?m)^< POWER_MODEL ID=(\d+) NAME=(\S+)", self._read("etc/nvpmodel.conf"))
        offered = {name: number for number, name in modes}
        number = next((offered[name] for name in expected.power_modes if name in offered), None)
        remedy = f"Run `sudo nvpmodel -m {number}`." if number else "This board offers none: check its profile."
        return Finding("warning", f"{mode[1]}, not {' or '.join(expected.power_modes)}. {remedy}")

    def memory(self, expected: BoardSettings, *, loaded: bool) -> Finding:
        """`loaded` when another process already holds the models."""
        sizes_kb = dict(re.findall(r"(\w+): +(\d+) kB", self._read("proc/meminfo")))
        total_gb, free_gb = (int(sizes_kb[name]) * 1024 / GB for name in ("MemTotal", "MemAvailable"))
        seen = f"{free_gb:.1f} of {total_gb:.1f} GB free; board.memory_budget_gb is {expected.memory_budget_gb:g}."
        if total_gb < expected.memory_budget_gb:
            return Finding("failed", f"{seen} Name this board's own profile in profiles.")
        if free_gb < expected.memory_budget_gb and not loaded:
            return Finding("warning", f"{seen} Close other programs, such as the desktop.")
        return Finding("ok", seen)

    def usb(self) -> Finding:
        """The kernel's view, which tells a cable's fault from the camera library's."""
        cameras = {
            f"{name.read_text().strip()} at port {name.parent.name}": float((name.parent / "speed").read_text())
            for name in sorted(self.root.glob("sys/bus/usb/devices/*/product"))
            if (name.parent / "idVendor").read_text().strip() == _INTEL and "RealSense" in name.read_text()
        }
        if not cameras:
            return Finding("failed", "No RealSense is on the USB bus. Plug it into a USB 3 port, or try another cable.")
        seen = "; ".join(f"{name}, {speed:g} Mbit/s" for name, speed in cameras.items())
        if min(cameras.values()) < USB_3_MBPS:
            return Finding("warning", f"{seen}. Use a USB 3 port and cable, and push the plug fully in.")
        return Finding("ok", f"{seen}.")

    def holds(self, abstract_socket: str) -> bool:
        """Whether a process holds this lock. It reads the kernel's table: trying the lock could block its owner."""
        return "@" + abstract_socket.lstrip("\0") in self._read("proc/net/unix").split()

    def _read(self, name: str) -> str:
        return (self.root / name).read_text(errors="replace")


def clock(now: datetime, planner: PlannerSettings) -> Finding:
    reading = f"{now:%Y-%m-%d %H:%M}"
    if now.year >= EARLIEST_YEAR:
        return Finding("ok", f"{reading}.")
    url = planner.url.get_secret_value() if planner.kind == "remote" and planner.url else ""
    return Finding(
        "failed" if url.lower().startswith("https:") else "warning",
        f"The clock is not set ({reading}): missions get wrong dates, and HTTPS fails. "
        "Join a network, or run `sudo date -s 'YYYY-MM-DD hh:mm'`.",
    )


def state_folder(folder: Path) -> Finding:
    """A folder that is not there yet is judged by the one it would be made in, and is not made."""
    try:
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        with tempfile.TemporaryFile(dir=existing, buffering=0) as file:
            file.write(b"\0")
            os.fsync(file.fileno())
    except OSError as error:
        return Finding(
            "failed",
            f"Cannot write in {folder}: {error.strerror}. On the robot, run `sudo navmcp doctor`; "
            "elsewhere, change storage.state_dir.",
        )
    free_gb = shutil.disk_usage(existing).free / GB
    seen = f"{folder} can be written, with {free_gb:.1f} GB free."
    if free_gb >= AMPLE_FREE_GB:
        return Finding("ok", seen)
    return Finding("failed" if free_gb < MIN_FREE_GB else "warning", f"{seen} Free some space for the pictures.")


def unit() -> Finding:
    shown = _run("systemctl", "show", "navmcp.service", "--property=LoadState,UnitFileState,ActiveState,ExecMainStatus")
    state = dict(re.findall(r"(\w+)=(.*)", shown))
    if state.get("LoadState") != "loaded":
        return Finding("failed", "navmcp.service is not installed. Run `sudo bash deploy/install.sh`.")
    if state["ActiveState"] == "failed":
        cause = "refused its settings" if state["ExecMainStatus"] == "2" else "has failed"
        return Finding(
            "failed",
            f"navmcp.service {cause}. See `journalctl -u navmcp -b`, mend that, and run "
            "`sudo systemctl reset-failed navmcp && sudo systemctl start navmcp`.",
        )
    if state["UnitFileState"] != "enabled":
        return Finding("warning", "navmcp.service will not start at boot. Run `sudo systemctl enable navmcp`.")
    return Finding("ok", f"navmcp.service starts at boot, and is {state['ActiveState']} now.")


def _run(*command: str) -> str:
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=10).stdout
    except (OSError, subprocess.TimeoutExpired) as error:
        raise NavmcpError(f"Cannot run {command[0]} ({error}). Run `sudo navmcp doctor`, or install it.") from None
