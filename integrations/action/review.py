"""The action's one step: review, annotate, summarise, comment, and then gate."""

import itertools
import json
import os
import subprocess
import sys
import urllib.request
from pathlib import Path
from typing import Any

MARKER = "<!-- shadow-mirror-delta -->"

# The project's tests inherit this environment, and have no use for the token.
SETTINGS = {
    name.removeprefix("REVIEW_"): os.environ.pop(name) for name in list(os.environ) if name.startswith("REVIEW_")
}


def review(annotations: Path) -> subprocess.CompletedProcess[str]:
    sm = SETTINGS["SM"] or os.path.join(os.environ["RUNNER_TEMP"], "sm", "bin", "sm")
    flags = ["--markdown", f"--cwd={SETTINGS['ROOT']}", f"--annotations={annotations}"]
    if SETTINGS["FAIL_ON_REGRESSION"].lower() == "true":
        flags.append("--fail-on-regression")
    if SETTINGS["GATE_COMPLEXITY"]:
        flags.append(f"--gate-complexity={SETTINGS['GATE_COMPLEXITY']}")
    if SETTINGS["RUBRIC"]:
        flags.append(f"--rubric={SETTINGS['RUBRIC']}")
    return subprocess.run(
        [sm, "review", *flags, "--", SETTINGS["BASE"]], stdout=subprocess.PIPE, encoding="utf-8", check=False
    )


def api(method: str, path: str, body: object = None) -> Any:
    request = urllib.request.Request(
        f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/issues/{path}",
        method=method,
        data=None if body is None else json.dumps(body).encode(),
        headers={"Authorization": f"Bearer {SETTINGS['TOKEN']}", "Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request, timeout=30) as response:
        return json.load(response)


def keep_comment(pull_request: int, text: str) -> None:
    """Updates the action's own comment, or adds it. A person's comment is never touched."""
    for page in itertools.count(1):
        comments = api("GET", f"{pull_request}/comments?per_page=100&page={page}")
        for comment in comments:
            if comment["body"].startswith(MARKER) and comment["user"]["type"] == "Bot":
                api("PATCH", f"comments/{int(comment['id'])}", {"body": text})
                return
        if not comments:
            api("POST", f"{pull_request}/comments", {"body": text})
            return


def main() -> int:
    annotations = Path(os.environ["RUNNER_TEMP"], "sm-annotations.txt").resolve()
    ran = review(annotations)
    if ran.returncode not in (0, 1):
        return ran.returncode
    print(annotations.read_text("utf-8"), end="")
    with open(os.environ["GITHUB_STEP_SUMMARY"], "a", encoding="utf-8") as summary:
        summary.write(ran.stdout)
    if SETTINGS["PULL_REQUEST"]:
        try:
            keep_comment(int(SETTINGS["PULL_REQUEST"]), ran.stdout)
        except OSError as error:
            print(f"::notice::No comment was written ({error}), as on a fork. The result is in the job summary.")
    return ran.returncode


if __name__ == "__main__":
    sys.exit(main())
