"""mcp_client.py SERVER PROJECT: drives the server with the official client."""

import asyncio
import json
import os
import sys
from pathlib import Path

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

SERVER, PROJECT = sys.argv[1:]
SHOP = {"module": "shop.py", "tests": "test_shop.py", "cwd": PROJECT}


def wire(model):
    return model.model_dump(by_alias=True)


async def call(session, tool, arguments, **options):
    result = wire(await session.call_tool(tool, arguments, **options))
    assert not result["isError"], result
    return json.loads(result["content"][0]["text"])


async def use_each_tool(session):
    tools = {tool["name"]: tool for tool in wire(await session.list_tools())["tools"]}
    assert len(tools) == 9 and all(
        tool["annotations"]["readOnlyHint"] == (name != "sm_verify") and tool["outputSchema"]
        for name, tool in tools.items()
    )
    assert "tsx" in tools["sm_map"]["inputSchema"]["properties"]["language"]["enum"]
    progress = []

    async def on_progress(done, _total, _message):
        progress.append(done)

    base = await call(session, "sm_map", SHOP, progress_callback=on_progress)
    assert len(progress) > 5 and progress == sorted(set(progress))
    plan, brief, bundle = await asyncio.gather(
        *(call(session, name, SHOP) for name in ("sm_plan", "sm_brief", "sm_bundle"))
    )
    assert plan["source_evidence_ref"] == brief["map_ref"] == bundle["receipt"]["evidence_ref"]
    candidate = "def test_charge():\n    assert shop.charge(5) == 5\n"
    proposal = {"node_id": "shop.py::charge", "level": "functional", "candidate_src": candidate}
    assert (await call(session, "sm_verify", {**SHOP, "proposals": [proposal]}))["verdicts"][0]["accepted"]
    assert (await call(session, "sm_delta", {"base_map": base, "head_map": json.dumps(base)}))["regressed"] == []
    assert (await call(session, "sm_explain", {**SHOP, "node_id": "total"}))["levels"][0]["verdict"] == "proven"
    sealed = {"tests": [{"name": "a", "status": "failed"}]}
    assert (await call(session, "sm_score", {"sealed": sealed}))["report"]["shadow_score"] == 100
    page = await call(session, "sm_brief", {**SHOP, "limit": 2})
    rest = await call(session, "sm_brief", {**SHOP, "cursor": page["next_cursor"]})
    assert page["gaps"] + rest["gaps"] == brief["gaps"] and page["remaining"] == len(rest["gaps"])
    assert not (await call(session, "sm_review", {**SHOP, "base": "main", "ratchet": True}))["ratchet"]["failed"]
    misspelt = wire(await session.call_tool("sm_map", {"cwd": PROJECT, "path": "shop.py"}))
    assert misspelt["isError"] and "no argument `path`" in misspelt["content"][0]["text"]
    failed = wire(await session.call_tool("sm_map", {**SHOP, "module": "nothing.py"}))
    assert failed["isError"] and "nothing.py" in failed["content"][0]["text"]


async def cancel_a_call(session):
    """The next call waits for its turn at the project, so it is answered only if the first has stopped."""
    Path(PROJECT, "test_slow.py").write_text("import time\ndef test_slow():\n    time.sleep(600)\n")
    slow = asyncio.create_task(session.call_tool("sm_map", {**SHOP, "tests": "test_slow.py"}))
    await asyncio.sleep(2)
    slow.cancel()
    assert (await asyncio.wait_for(call(session, "sm_map", SHOP), 120))["module"] == "shop.py"


async def main():
    server = StdioServerParameters(command=SERVER, env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        await use_each_tool(session)
        await cancel_a_call(session)
    print("all tools work")


asyncio.run(main())
