"""A link to a service on loopback that holds back or drops the requests that a test chooses."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


class Link(socketserver.ThreadingTCPServer):
    """A request that begins with one of `held` waits for `release`. One that begins with one of `dropped` is lost."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.port, self.url = port, f"http://127.0.0.1:{self.server_address[1]}"
        self.held, self.dropped, self.seen, self.release = (), (), [], threading.Event()

    def count(self, start):
        return sum(line.startswith(start) for line in self.seen)


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        link = self.server
        with suppress(OSError), socket.create_connection(("127.0.0.1", link.port)) as service:
            threading.Thread(target=self._pass_replies, args=(service,), daemon=True).start()
            while data := self.request.recv(65536):
                link.seen.append(line := data.partition(b"\r\n")[0].decode(errors="replace"))
                if line.startswith(link.dropped):
                    break
                if line.startswith(link.held):
                    link.release.wait()
                service.sendall(data)
            service.shutdown(socket.SHUT_RDWR)

    def _pass_replies(self, service):
        with suppress(OSError):
            while data := service.recv(65536):
                self.request.sendall(data)
            self.request.shutdown(socket.SHUT_RDWR)


@contextmanager
def link_to(port):
    with Link(port) as link:
        threading.Thread(target=link.serve_forever, daemon=True).start()
        try:
            yield link
        finally:
            link.release.set()
            link.shutdown()
