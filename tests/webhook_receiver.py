"""An app's end of a webhook, on loopback."""

import base64
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


class Receiver(ThreadingHTTPServer):
    """Answers a path with the statuses that `statuses` lists for it, and then with 204."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.statuses = {}
        self.calls = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def webhook(self, path, *statuses):
        self.statuses[path] = list(statuses)
        return {"url": f"http://{self.host}{path}", "secret": SECRET}

    def calls_to(self, path):
        return [(headers, body) for called, headers, body in self.calls if called == path]

    def events(self, path):
        """What was sent, once the reference library has verified it."""
        return [Webhook(SECRET).verify(body, headers) for headers, body in self.calls_to(path)]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.calls.append((self.path, dict(self.headers), body))
        statuses = self.server.statuses.get(self.path)
        self.send_response(statuses.pop(0) if statuses else 204)
        self.send_header("Location", f"http://{self.server.host}/elsewhere")
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass
