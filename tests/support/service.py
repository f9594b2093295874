"""`navmcp serve` as a process on a free loopback port, with a notify socket of the test's own."""

import http.client
import json
import os
import re
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import closing, contextmanager, suppress

from tests.support.checkout import ROOT
from tests.support.missions import NAVMCP, scene_options

FACING_THE_BED = "--start=1.6,1.3,1.7"


def until(holds, patience_s=60):
    deadline = time.monotonic() + patience_s
    while not (value := holds()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return value


@contextmanager
def notify_socket(abstract=False):
    """Its address, and a list that fills with what it is told."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind("\0" * abstract + f"{folder}/notify")
        told = []

        def listen():
            while message := listener.recv(4096):
                told.extend(message.decode().split("\n"))

        reader = threading.Thread(target=listen, daemon=True)
        reader.start()
        try:
            yield "@" * abstract + f"{folder}/notify", told
        finally:
            listener.shutdown(socket.SHUT_RD)
            reader.join()


class Service:
    def __init__(self, process, log, told, token):
        self.process, self.log, self.told, self.token = process, log, told, token
        until(lambda: "READY=1" in told or process.poll() is not None)
        listening = re.search(r"http://127.0.0.1:(\d+)", log.read_text())
        assert listening, log.read_text()
        self.url, self.port = listening[0], int(listening[1])

    def send(self, method, path, body=None, headers=None):
        """The status, and the body: parsed if it is JSON. A header given as None is left out."""
        usual = {"Content-Type": "application/json", "Authorization": self.token and f"Bearer {self.token}"}
        headers = {name: value for name, value in (usual | (headers or {})).items() if value}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as link:
            link.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
            response = link.getresponse()
            content = response.read()
        return response.status, json.loads(content) if "json" in response.getheader("content-type", "") else content

    def get(self, path="/v1/status"):
        while (reply := self.send("GET", path))[0] == 429:
            time.sleep(0.1)
        assert reply[0] == 200, reply
        return reply[1]


@contextmanager
def serving(folder, token=None, settings="", more=(), within=()):
    """`more` options take the place of the usual ones. `within` is a command that runs it."""
    (folder / "service.toml").write_text(settings)
    options = [*scene_options(folder), FACING_THE_BED, "--listen", "127.0.0.1:0", "--config", folder / "service.toml"]
    options += more
    with notify_socket() as (address, told), (folder / "log").open("w") as log:
        environment = {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "1000000", "NAVMCP_TOKEN": token or ""}
        environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"} | environment
        with subprocess.Popen([*within, *NAVMCP, "serve", *options], cwd=ROOT, env=environment, stderr=log) as process:
            try:
                yield Service(process, folder / "log", told, token)
            finally:
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(20)
                process.kill()
