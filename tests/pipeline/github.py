"""A mock of the parts of GitHub that the Action uses: a release's files, and the comments on one pull request."""

import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

PUBLISHER, PROJECT, PULL_REQUEST = "example-tools/seamline", "example-shop/agent", 7
JOB_TOKEN, FORK_TOKEN, PERSONAL_TOKEN = "made-up-job-token", "made-up-fork-token", "made-up-personal-token"
BOT, MAINTAINER = {"login": "github-actions[bot]", "type": "Bot"}, {"login": "maintainer", "type": "User"}
LONGEST_COMMENT = 65536


class GitHub(ThreadingHTTPServer):
    """Serves the files in the folder `release` as the release `version`."""

    def __init__(self, release, version):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.release, self.version = release, version
        self.comments, self.downloads = [], []

    def add_comment(self, user, body):
        self.comments.append({"id": 5_000_000_000 + len(self.comments), "user": user, "body": body})


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        github, url = self.server, urlsplit(self.path)
        if name := re.fullmatch(rf"/{PUBLISHER}/releases/download/v{github.version}/(.+)", url.path):
            # GitHub keeps a release's files on another host.
            github.downloads.append(name[1])
            self.send(302, b"", Location=f"/files/{name[1]}")
        elif url.path.startswith("/files/") and (file := github.release / url.path[len("/files/") :]).exists():
            self.send(200, file.read_bytes())
        elif url.path.startswith("/api/"):
            status, answer = self.answer(url.path.removeprefix("/api/"), parse_qs(url.query))
            self.send(status, json.dumps(answer).encode())
        else:
            self.send(404, b"Not Found")

    do_GET = do_POST = do_PATCH = serve

    def answer(self, path, query):
        comments, issues = self.server.comments, f"repos/{PROJECT}/issues"
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if token not in (JOB_TOKEN, FORK_TOKEN, PERSONAL_TOKEN):
            return 401, {"message": "Bad credentials"}
        if (self.command, path) == ("GET", f"{issues}/{PULL_REQUEST}/comments"):
            size, page = int(query["per_page"][0]), int(query["page"][0])
            return 200, comments[size * (page - 1) : size * page]
        if (path, token) == ("user", PERSONAL_TOKEN):
            return 200, MAINTAINER
        if path == "user" or token == FORK_TOKEN:
            return 403, {"message": "Resource not accessible by integration"}
        body = json.loads(sent)["body"]
        if len(body) > LONGEST_COMMENT:
            return 422, {"message": "Body is too long"}
        if (self.command, path) == ("POST", f"{issues}/{PULL_REQUEST}/comments"):
            self.server.add_comment(MAINTAINER if token == PERSONAL_TOKEN else BOT, body)
            return 201, comments[-1]
        for comment in comments:
            if (self.command, path) == ("PATCH", f"{issues}/comments/{comment['id']}"):
                comment["body"] = body
                return 200, comment
        return 404, {"message": "Not Found"}

    def send(self, status, body, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
