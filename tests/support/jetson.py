"""A folder laid out like a Jetson's root, and recording stand-ins for every command that would change a system."""

import os
import subprocess
import sys

from tests.support.checkout import ROOT

BUILT = "l4t36-sm87-py{}.{}-r1".format(*sys.version_info)
BUILDS = ("cyclonedds-0.10.2", "sdk-37116c5", "llama-0.3.38")

SYSTEM = {
    "uname": "echo aarch64",
    "id": "echo 0",
    "date": "echo 2026",
    "dpkg-query": 'if [ -e "$STANDINS/installed" ]; then printf installed; fi',
    "apt-get": 'if [ "$1" = install ]; then touch "$STANDINS/installed"; fi',
    "dpkg": 'if [ "$1" = --install ]; then touch "$STANDINS/installed"; fi',
    "getent": '[ "$2" = video ] || { [ "$1" = passwd ] && [ -e "$STANDINS/user" ]; }',
    "useradd": 'touch "$STANDINS/user"',
    **dict.fromkeys(("usermod", "chown", "setpriv", "systemctl", "udevadm", "sync"), ":"),
}
TOOLS = {
    "git": 'if [ "$3" = archive ]; then tar -cT /dev/null; fi',
    "cmake": 'if [ "$4" = pyrealsense2 ]; then mkdir -p "$2/Release"; touch "$2/Release/pyrealsense2.so"; fi',
    "python3": """
        case "$1 $2 $3" in
        "-c import sys"*) echo VERSION ;;
        "-m venv "*) mkdir -p "$3/bin" "$3/lib/pythonVERSION/site-packages"; cp "$0" "$3/bin/python"
            cp "$0" "$3/bin/navmcp" ;;
        "-m pip wheel") while [ "$1" != --wheel-dir ]; do shift; done; touch "$2/built.whl" ;;
        "-m pip download") while [ "$1" != --dest ]; do shift; done; mkdir -p "$2"; touch "$2/onnxruntime_gpu-1.whl" ;;
        esac""".replace("VERSION", "{}.{}".format(*sys.version_info)),
}
_RECORDING = """#!/bin/sh
call="${0##*/} $*${CMAKE_ARGS:+ CMAKE_ARGS=$CMAKE_ARGS}"
printf '%s\\n' "$call" >>"$STANDINS/calls"
if [ -n "$FAIL_AT" ]; then case $call in *"$FAIL_AT"*) exit 1 ;; esac; fi
if [ -n "$KILL_AT" ]; then case $call in *"$KILL_AT"*) kill -9 $PPID; exit 1 ;; esac; fi
"""


class Jetson:
    def __init__(
        self, folder, *, l4t=36, revision="4.3", soc="tegra234", memory_gb=15.6, free_gb=12, commands=SYSTEM | TOOLS
    ):
        self.root, self.standins = folder / "root", folder / "standins"
        self.home = self.root / "opt/navmcp"
        self.write("etc/nv_tegra_release", f"# R{l4t} (release), REVISION: {revision}, GCID: 1, BOARD: generic\n")
        self.write("proc/device-tree/compatible", f"nvidia,p3768-0000\0nvidia,{soc}\0")
        self.write("proc/device-tree/model", "NVIDIA Jetson Developer Kit\0")
        self.write("proc/meminfo", f"MemTotal: {memory_gb * 1e6:.0f} kB\nMemAvailable: {free_gb * 1e6:.0f} kB\n")
        self.write("usr/local/cuda/bin/nvcc", "").chmod(0o755)
        self.standins.mkdir()
        for name, script in commands.items():
            self.stand_in(name, script)
        self.environment = {"PATH": f"{self.standins}{os.pathsep}{os.defpath}", "STANDINS": str(self.standins)}
        self.calls = []

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)
        return self.root / name

    def stand_in(self, name, script):
        (self.standins / name).write_text(f"{_RECORDING}{script}\n")
        (self.standins / name).chmod(0o755)

    def install(self, *options, source=ROOT, prefix=(), **environment):
        """Runs the installer on this folder. `calls` then holds what that run asked of the stand-ins."""
        log = self.standins / "calls"
        log.write_text("")
        command = [*prefix, "bash", source / "deploy/install.sh", "--root", self.root, *options]
        done = subprocess.run(command, env=self.environment | environment, capture_output=True, text=True)
        self.calls = log.read_text().splitlines()
        return done

    def called(self, *words):
        return [call for call in self.calls if all(word in call for word in words)]
