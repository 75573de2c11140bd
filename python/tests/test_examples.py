import os
import re
import subprocess
import sys

import pytest
from support import ROOT

EXAMPLES = ROOT / "examples/python"
PRINTS = {
    "aborting": r"Left after.*\nCancelled after.*\nAborted\. Continue with session_id='\w+'",
    "basic": r"Ada: \[mock\].*Grace: \[mock\].*Ended \(goal\)",
    "errors": r"\(invalid_roster\).*\(unreachable\).*SessionFailed \(provider_unreachable\)",
    "joining_live": r"Ana: @Grace.*Grace: \[mock\]",
    "mcp_servers": r"Ada: \[mock\]",
    "outcome": r"Verdict: approve\nRisk \(low\)",
    "resuming": r"is holding\.\nHost: @Grace.*\nGrace: \[mock\]",
    "tool_use": r"Ada: \[mock\]",
}


@pytest.fixture
def run(tmp_path):
    (tmp_path / "node_modules").symlink_to(ROOT / "node_modules")

    def run(name, **env):
        command = [sys.executable, "-W", "error", EXAMPLES / f"{name}.py"]
        done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert not re.search("Traceback|Warning", done.stderr)
        return done.stdout

    return run


@pytest.mark.parametrize("name", sorted(file.stem for file in EXAMPLES.glob("*.py")))
def test_runs_on_the_mock(name, run):
    assert re.search(PRINTS[name], run(name), re.DOTALL)


def test_tool_use_calls_a_tool_for_a_model_that_asks(run, provider):
    provider.script = [("list_directory", {"path": str(EXAMPLES)}), "Eight."]
    assert re.search(
        r"asks for files\.list_directory.*basic\.py.*Ada: Eight", run("tool_use", **provider.env), re.S
    )
