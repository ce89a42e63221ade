"""Stands in for GitHub on 127.0.0.1: the comments of pull request 7 of owner/project, and fetches of it.

Usage: mock_github.py FOLDER    It prints its port.
In the folder, comments.json is read and written at each request, and `requests` gains a line.
A file `fault` with a method and a status makes that method fail. `origin` is the private repository.
"""
import base64
import json
import os
import re
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

folder = Path(sys.argv[1]).resolve()
store = folder / "comments.json"
LOGINS = {"secret-of-job": "github-actions[bot]", "secret-of-fork": "github-actions[bot]",
          "secret-of-app": "an-app[bot]", "secret-of-person": "a-person"}
ISSUES = "/api/v3/repos/owner/project/issues"


class Handler(BaseHTTPRequestHandler):
    def reply(self, status, data, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def token(self):
        headers = self.headers.get_all("Authorization", [])
        if len(headers) != 1:
            return None
        scheme, value = headers[0].split(" ", 1)
        return base64.b64decode(value).decode().split(":")[1] if scheme.lower() == "basic" else value

    def git(self, url, body):
        env = {"PATH": os.environ["PATH"], "GIT_PROJECT_ROOT": str(folder), "GIT_HTTP_EXPORT_ALL": "1",
               "PATH_INFO": url.path, "QUERY_STRING": url.query, "REQUEST_METHOD": self.command,
               "CONTENT_TYPE": self.headers.get("Content-Type", ""),
               "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
               "GIT_PROTOCOL": self.headers.get("Git-Protocol", "")}
        answer = subprocess.run(["git", "http-backend"], input=body, env=env, stdout=subprocess.PIPE).stdout
        head, data = answer.split(b"\r\n\r\n", 1)
        self.reply(200, data, re.search(r"Content-Type: (\S+)", head.decode())[1])

    def api(self, url, body):
        login, route = LOGINS[self.token()], f"{self.command} {url.path}"
        comments = json.loads(store.read_text())
        if route == "GET /api/v3/user":
            return (403, {}) if login.endswith("[bot]") else (200, {"login": login})
        if route == "POST /api/graphql":
            return 200, {"data": {"viewer": {"login": login}}}
        if route == f"GET {ISSUES}/7/comments":
            query = {name: int(values[0]) for name, values in parse_qs(url.query).items()}
            size = min(query.get("per_page", 30), 100)
            return 200, comments[(query.get("page", 1) - 1) * size:][:size]
        if route == f"POST {ISSUES}/7/comments":
            status, comment = 201, {"id": 5_000_000_000 + len(comments), "user": {"login": login}}
            comments.append(comment)
        else:
            # As on GitHub, whoever may write may edit anyone's comment.
            status, comment = 200, next((c for c in comments if route == f"PATCH {ISSUES}/comments/{c['id']}"), None)
        if not comment:
            return 404, {}
        if self.token() == "secret-of-fork":
            return 403, {"message": "Resource not accessible by integration"}
        comment["body"] = json.loads(body)["body"]
        if len(comment["body"]) > 65536:
            return 422, {}
        store.write_text(json.dumps(comments))
        return status, comment

    def answer(self):
        url, fault = urlsplit(self.path), folder / "fault"
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        method, status = fault.read_text().split() if fault.exists() else (None, None)
        with open(folder / "requests", "a") as requests:
            print(self.command, self.path, file=requests)
        if self.token() not in LOGINS:
            self.reply(401, b"{}")
        elif url.path.startswith("/origin/"):
            self.git(url, body)
        elif method == self.command:
            self.reply(int(status), b"<html>::error::from the server", "text/html")
        else:
            status, value = self.api(url, body)
            self.reply(status, json.dumps(value).encode())

    do_GET = do_POST = do_PATCH = answer


store.write_text("[]")
(folder / "requests").touch()
server = HTTPServer(("127.0.0.1", 0), Handler)
print(f"port {server.server_port} ", flush=True)
server.serve_forever()
