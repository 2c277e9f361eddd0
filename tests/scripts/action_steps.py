"""action_steps.py REPOSITORY SM: runs the action's steps here, against a stand-in for GitHub's API."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import yaml

REPOSITORY, SM = sys.argv[1:]
ACTION = yaml.safe_load(Path(REPOSITORY, "action.yml").read_text())
OUTSIDE = Path.cwd().parent
comments = [{"id": 1, "body": "<!-- shadow-mirror-delta --> quoted", "user": {"type": "User", "login": "maintainer"}}]
AUTHORS = {"Bearer write": {"type": "Bot"}, "Bearer personal": {"type": "User", "login": "maintainer"}}


class Api(BaseHTTPRequestHandler):
    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        author = AUTHORS.get(self.headers["Authorization"], {})
        if self.path == "/user":
            return self.answer(200 if "login" in author else 403, author)
        return self.answer(200, comments if self.path.endswith("page=1") else [])

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Authorization"] not in AUTHORS:
            return self.answer(403, {})
        if self.command == "POST":
            comments.append({"id": len(comments) + 1, "user": AUTHORS[self.headers["Authorization"]]})
        comments[-1 if self.command == "POST" else int(self.path.rpartition("/")[2]) - 1].update(body)
        return self.answer(200, {})

    do_PATCH = do_POST


def run(**given):
    """Gives the exit code, the output and the job summary."""
    inputs = {name: spec["default"] for name, spec in ACTION["inputs"].items()} | {"sm": SM, "base": "main"} | given
    values = {f"${{{{ inputs.{name} }}}}": value for name, value in inputs.items()}
    values["${{ github.event.pull_request.number }}"] = "7"
    values["${{ github.event.repository.default_branch }}"] = "main"
    summary = OUTSIDE / "summary.md"
    summary.write_text("")
    github = {
        "GITHUB_ACTION_PATH": REPOSITORY,
        "GITHUB_API_URL": f"http://127.0.0.1:{server.server_port}",
        "GITHUB_EVENT_NAME": "push",
        "GITHUB_REPOSITORY": "owner/name",
        "GITHUB_STEP_SUMMARY": str(summary),
        "RUNNER_TEMP": str(OUTSIDE),
    }
    (step,) = (step for step in ACTION["runs"]["steps"] if "if" not in step)
    env = os.environ | github | {name: values[value] for name, value in step["env"].items()}
    ran = subprocess.run(["bash", "-ec", step["run"]], env=env, capture_output=True, text=True, check=False)
    return ran.returncode, ran.stdout + ran.stderr, summary.read_text()


server = HTTPServer(("127.0.0.1", 0), Api)
threading.Thread(target=server.serve_forever, daemon=True).start()
assert all("${{" not in step.get("run", "") for step in ACTION["runs"]["steps"])

code, output, summary = run(token="read")
assert (code, len(comments)) == (0, 1) and "shop.py::total" in summary and "::warning file=shop.py,line=7" in output, (
    output
)
assert run(token="write")[0] == 0
assert run(token="write", **{"fail-on-regression": "true"})[0] == 1
assert len(comments) == 2 and "shop.py::total" in comments[1]["body"] and comments[0]["body"].endswith("quoted")
assert run(token="write", base="$(touch pwned)")[0] == 2 and not Path("pwned").exists()

subprocess.run(["git", "update-ref", "refs/remotes/origin/main", "main"], check=True)
code, output, summary = run(token="personal", ratchet="true", base="0" * 40)
assert code == 1 and "Proof that was lost" in summary and "proof lost" in output, output
assert run(token="personal", base="")[0] == 0 and len(comments) == 3 and comments[0]["body"].endswith("quoted")
run(token="write", **{"working-directory": os.getcwd()})
assert len(comments) == 4, "another project has a comment of its own"
print("the action works")
