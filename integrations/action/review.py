"""The action's one step: review, annotate, summarise, comment, and then gate."""

import html
import itertools
import json
import os
import re
import subprocess
import sys
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any

MARKER = "<!-- shadow-mirror-delta -->"
TAG = "<!-- shadow-mirror-project "

# The project's tests inherit this environment, and have no use for the token.
SETTINGS = {
    name.removeprefix("REVIEW_"): os.environ.pop(name) for name in list(os.environ) if name.startswith("REVIEW_")
}


def git(*arguments: str) -> str | None:
    """`None` if it fails."""
    ran = subprocess.run(["git", "-C", SETTINGS["ROOT"], *arguments], capture_output=True, text=True, check=False)
    return ran.stdout.strip() if ran.returncode == 0 else None


def commit(name: str) -> str | None:
    return git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")


def base() -> str:
    """What to compare with. Whatever a shallow clone lacks of that is fetched."""
    given, target = SETTINGS["BASE"], os.environ.get("GITHUB_BASE_REF")
    if git("rev-parse", "--is-shallow-repository") == "true":
        git("fetch", "--quiet", "--no-tags", "--unshallow", "origin", str(commit("HEAD")))
    is_merge = os.environ.get("GITHUB_REF", "").endswith("/merge") and commit("HEAD") == os.environ.get("GITHUB_SHA")
    if not given and is_merge and commit("HEAD^2"):
        return "HEAD^1"
    is_pushed = re.fullmatch("[0-9a-f]{40}", given) and os.environ.get("GITHUB_EVENT_NAME") == "push"
    # The first push of a branch has no commit before it, and a forced one has none in its history.
    had_commit = is_pushed and given.strip("0")
    if had_commit and not commit(given):
        git("fetch", "--quiet", "--no-tags", "origin", given)
    if given and (not is_pushed or commit(given)):
        return given
    branch = target or SETTINGS["DEFAULT_BRANCH"]
    if not commit(f"origin/{branch}"):
        git("fetch", "--quiet", "--no-tags", "origin", f"refs/heads/{branch}:refs/remotes/origin/{branch}")
    if had_commit and commit(f"origin/{branch}") == commit("HEAD"):
        print(f"::error::The commit before this push, {given}, cannot be fetched. Name another with the input `base`.")
        sys.exit(2)
    return f"origin/{branch}"


def review(annotations: Path) -> subprocess.CompletedProcess[str]:
    sm = SETTINGS["SM"] or os.path.join(os.environ["RUNNER_TEMP"], "sm", "bin", "sm")
    flags = ["--markdown", f"--cwd={SETTINGS['ROOT']}", f"--annotations={annotations}"]
    if SETTINGS["RATCHET"].lower() == "true":
        flags.append("--ratchet")
    if SETTINGS.get("STRICT", "").lower() == "true":
        flags += ["--ratchet", "--strict"]
    if SETTINGS["FAIL_ON_REGRESSION"].lower() == "true":
        flags.append("--fail-on-regression")
    if SETTINGS["GATE_COMPLEXITY"]:
        flags.append(f"--gate-complexity={SETTINGS['GATE_COMPLEXITY']}")
    if SETTINGS["RUBRIC"]:
        flags.append(f"--rubric={SETTINGS['RUBRIC']}")
    return subprocess.run([sm, "review", *flags, "--", base()], stdout=subprocess.PIPE, encoding="utf-8", check=False)


def api(method: str, path: str, body: object = None) -> Any:
    request = urllib.request.Request(
        f"{os.environ['GITHUB_API_URL']}/{path}",
        method=method,
        data=None if body is None else json.dumps(body).encode(),
        headers={"Authorization": f"Bearer {SETTINGS['TOKEN']}", "Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request, timeout=30) as response:
        return json.load(response)


def own_login() -> str | None:
    """`None` for the token of a workflow or an app, which may not ask."""
    try:
        return str(api("GET", "user")["login"])
    except OSError:
        return None


def keep_comment(pull_request: int, text: str) -> None:
    """Updates the action's own comment for this project, or adds it. Nobody else's comment is touched."""
    issues, login = f"repos/{os.environ['GITHUB_REPOSITORY']}/issues", own_login()
    root = os.path.normpath(SETTINGS["ROOT"])
    tag = f"{TAG}{urllib.parse.quote(root)} -->"
    title = "" if root == "." else f"\nThis is about <code>{html.escape(root)}</code>.\n"
    body = {"body": f"{text}{title}\n{tag}"}
    for page in itertools.count(1):
        comments = api("GET", f"{issues}/{pull_request}/comments?per_page=100&page={page}")
        for comment in comments:
            is_own = comment["user"].get("login") == login if login else comment["user"]["type"] == "Bot"
            # An earlier version of the action left no tag.
            is_for_it = comment["body"].rstrip().endswith(tag) or (TAG not in comment["body"] and not login)
            if comment["body"].startswith(MARKER) and is_own and is_for_it:
                api("PATCH", f"{issues}/comments/{int(comment['id'])}", body)
                return
        if not comments:
            api("POST", f"{issues}/{pull_request}/comments", body)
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
