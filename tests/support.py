"""Helpers that tests share: running the command line, and skipping when a tool is missing."""

import io
import os
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"


def fabricgen(*arguments, cwd=None, env=None, timeout=600):
    return subprocess.run(
        [sys.executable, "-m", "fabricgen", *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )


def shell(script, cwd, env=None):
    """As a user or a CI job would run it, with this installation's `fabricgen` on the PATH."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        cwd=cwd,
        env={**os.environ, "PATH": path, **(env or {})},
        capture_output=True,
        text=True,
        check=False,
    )


def needs_programs(*programs):
    missing = [program for program in programs if shutil.which(program) is None]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def needs_shared(path):
    return pytest.mark.skipif(not (SHARED / path).exists(), reason=f"needs ../shared/{path}")


needs_root = pytest.mark.skipif(
    not hasattr(os, "geteuid") or os.geteuid() != 0, reason="needs root for network namespaces"
)


def in_process(*arguments, cwd=".", env=None):
    """Like `fabricgen`, without the second that it takes Python to start."""
    from fabricgen.cli.main import main

    out, err, code = io.StringIO(), io.StringIO(), 0
    argv = ["fabricgen", *map(str, arguments)]
    with (
        chdir(cwd),
        mock.patch.dict(os.environ, env or {}),
        mock.patch.object(sys, "argv", argv),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as stop:
            code = stop.code or 0
    return subprocess.CompletedProcess(argv, code, out.getvalue(), err.getvalue())
