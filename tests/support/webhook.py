"""A loopback server that keeps what is posted to it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Webhook:
    def __init__(self):
        self.status = 200
        self.refused_kinds = set()
        self.refused = 0
        self.bodies = []  # Those answered with 200.
        self.requests = []  # Their paths and headers.
        webhook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status = 400 if body.get("kind") in webhook.refused_kinds else webhook.status
                if status == 200:
                    webhook.requests.append((self.path, self.headers))
                    webhook.bodies.append(body)
                else:
                    webhook.refused += 1
                self.send_response(status)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
