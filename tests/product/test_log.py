"""`--debug`, and the log that a program gets."""

import json
import logging

import pytest

from fabricgen import api, redact
from fabricgen.log import get_logger
from tests.support import ROOT, in_process

SECRET = "Tr0ub4dor-x9"


@pytest.mark.parametrize("command", ["--debug verify i.yaml", "verify i.yaml --debug"])
def test_debug_logs_the_steps_on_stderr_and_leaves_stdout_alone(command, tmp_path):
    (tmp_path / "i.yaml").write_text("gpus: 8\nfabric: roce\n")
    result = in_process(*command.split(), "--json", cwd=tmp_path)
    assert json.loads(result.stdout)["ok"]
    assert "fabricgen.api.sources: loading the intent i.yaml" in result.stderr
    assert "fabricgen.progress: Verifying" in result.stderr
    assert "fabricgen." not in in_process("verify", "i.yaml", cwd=tmp_path).stderr


def test_debug_shows_where_an_error_arose_but_not_what_a_parser_quoted(tmp_path):
    (tmp_path / "i.yaml").write_text(f"gpus: 8\nfabric: roce\nextra_lines: {{a: {SECRET}}}\n")
    result = in_process("plan", "i.yaml", "--debug", cwd=tmp_path)
    assert result.returncode == 2
    assert "Traceback of InputError" in result.stderr
    assert "load.py" in result.stderr
    assert SECRET not in result.stderr


def test_a_programs_own_handler_gets_the_steps_and_no_secret(caplog):
    caplog.set_level(logging.DEBUG, "fabricgen")
    api.simulate({"gpus": 16, "fabric": "roce"}, sizes="1M")
    assert "Rendering" in caplog.text
    assert "packet hops" in caplog.text

    log = get_logger("fabricgen.test")
    log.debug("sent %s", "neighbor 10.0.0.1 password never-met-B4")
    redact.remember([SECRET])
    log.debug("the device answered: %r is wrong", SECRET)
    try:
        raise ValueError(SECRET.lower())
    except ValueError:
        log.debug("it failed", exc_info=True)
    assert caplog.text.count(redact.HIDDEN) == 2
    assert not any(each in caplog.text for each in ("never-met-B4", SECRET, SECRET.lower()))
    redact.forget()


def test_no_module_logs_past_the_filter():
    sources = (ROOT / "fabricgen").rglob("*.py")
    assert [path for path in sources if "getLogger(__name__)" in path.read_text()] == []
