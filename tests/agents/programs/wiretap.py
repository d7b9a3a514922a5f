"""`wiretap.py VARIABLE FILE COMMAND...` runs an agent, and writes down each answer that its model's URL gives it.

It stands between the agent and the base URL in VARIABLE, so it sees the same whether or not that URL is a relay's.
"""

import json
import os
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import urlsplit

# These tell of the moment or of the connection, and not of the answer.
PASSING_HEADERS = {"date", "connection", "transfer-encoding"}

variable, notes, *command = sys.argv[1:]
upstream = urlsplit(os.environ[variable])
answers = []


class Tap(BaseHTTPRequestHandler):
    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"]))
        self.headers.replace_header("Host", upstream.netloc)
        with closing(HTTPConnection(upstream.netloc)) as connection:
            connection.request("POST", self.path, request, dict(self.headers))
            response = connection.getresponse()
            body = response.read()
        headers = {name.lower(): value for name, value in response.getheaders() if name.lower() not in PASSING_HEADERS}
        answers.append({"status": response.status, "headers": headers, "body": body.decode("latin-1")})
        self.send_response_only(response.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


server = ThreadingHTTPServer(("127.0.0.1", 0), Tap)
Thread(target=server.serve_forever, daemon=True).start()
tapped = upstream._replace(netloc=f"127.0.0.1:{server.server_port}").geturl()
status = subprocess.call(command, env=os.environ | {variable: tapped})
Path(notes).write_text(json.dumps(answers))
sys.exit(status)
