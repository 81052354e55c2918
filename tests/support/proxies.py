"""Proxies on loopback that fail as networks do, before a server on loopback.

Each asks a function what to do with a request. None passes it on, and the faults are:

    "refuse"   answer 503 (HTTP only)
    "reset"    close the connection before the server sees the request
    "stall"    say nothing until the client gives up
    "lose"     let the server act, then close the connection without its answer
    "cut"      send half of the answer (HTTP only)
"""

import contextlib
import http.client
import select
import socket
import socketserver
import struct
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler


def _reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


class _Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, handler, target, tls=None):
        super().__init__(("127.0.0.1", 0), handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.target = target
        self.port = self.server_address[1]
        self.decide = lambda request: None
        self.seen = []
        self.faults = []
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def fault_for(self, request):
        with self._lock:
            self.seen.append(request)
            fault = self.decide(request)
            if fault:
                self.faults.append(fault)
            return fault

    def handle_error(self, request, client_address):
        """Broken connections are what this is for."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


@dataclass
class Request:
    method: str
    path: str
    headers: http.client.HTTPMessage
    body: bytes


class _HttpHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body)
        fault = self.server.fault_for(request)
        if fault == "refuse" or type(fault) is int:
            self.reply(503 if fault == "refuse" else fault, [], b"")
            return
        if fault == "stall":
            self.rfile.read(1)
        elif fault != "reset":
            status, headers, content = self.forward(request)
            if fault != "lose":
                self.reply(status, headers, content, cut=fault == "cut")
        if fault:
            self.close_connection = True
            _reset(self.connection)

    def forward(self, request):
        server = http.client.HTTPConnection("127.0.0.1", self.server.target)
        with contextlib.closing(server):
            server.request(request.method, request.path, request.body, dict(request.headers))
            answer = server.getresponse()
            return answer.status, answer.getheaders(), answer.read()

    def reply(self, status, headers, content, cut=False):
        self.send_response_only(status)
        headers = {name.lower(): value for name, value in headers}
        headers.pop("transfer-encoding", None)
        headers.setdefault("content-length", len(content))
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if cut else content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay


class HttpProxy(_Proxy):
    """`decide` gets a Request, and may also give a status to answer with."""

    def __init__(self, target, tls=None):
        super().__init__(_HttpHandler, target, tls)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"


class _TcpHandler(socketserver.BaseRequestHandler):
    def handle(self):
        client = self.request
        with socket.create_connection(("127.0.0.1", self.server.target)) as server:
            while True:
                [source, *_] = select.select([client, server], [], [])[0]
                data = source.recv(1 << 20)
                if not data:
                    return
                if source is server:
                    client.sendall(data)
                elif fault := self.server.fault_for(data):
                    break
                else:
                    server.sendall(data)
            if fault == "lose":
                server.sendall(data)
                server.recv(1)
            if fault == "stall":
                while client.recv(1 << 20):
                    pass
            _reset(client)


class TcpProxy(_Proxy):
    """`decide` gets the bytes that the client sent."""

    def __init__(self, target):
        super().__init__(_TcpHandler, target)
