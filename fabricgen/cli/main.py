"""The entry point: registers the commands and turns errors into exit codes."""

import json
import sys
from dataclasses import asdict
from importlib import import_module

import typer

from fabricgen.errors import ExitCode, FabricgenError, InputError

# Command name -> "module:function" in this package. Command modules import the pipeline inside
# their functions, which keeps --help quick.
COMMANDS: dict[str, str] = {
    "run": "run:run",
    "init": "init:init",
    "schema": "schema:schema",
    "plan": "plan:plan",
    "build": "build:build",
    "pin": "pin:pin",
    "guids": "guids:guids",
    "verify": "verify:verify",
    "trace": "verify:trace",
    "simulate": "simulate:simulate",
    "training": "training:training",
    "compare": "compare:compare",
    "diff": "diff:diff",
    "push": "deploy:push",
    "rollback": "deploy:rollback",
    "audit": "deploy:audit",
    "import": "adopt:import_",
}

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"fabricgen {version('fabricgen')}")
        raise typer.Exit


@app.callback()
def _root(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """Design, configure, verify and simulate the back-end fabric of a GPU cluster.

    Exit codes: 0 fine; 1 a check, gate or push failed; 2 bad input; 3 a service was unreachable.
    """


for _name, _target in COMMANDS.items():
    _module, _function = _target.split(":")
    app.command(_name)(getattr(import_module(f"fabricgen.cli.{_module}"), _function))


def _fail(error: FabricgenError) -> ExitCode:
    print(f"error: {error}", file=sys.stderr)
    if "--json" in sys.argv:
        problems = error.problems if isinstance(error, InputError) else ()
        document = {"ok": False, "error": str(error), "problems": [asdict(p) for p in problems]}
        print(json.dumps(document, indent=2))
    return error.exit_code


def main() -> None:
    try:
        app(prog_name="fabricgen")
    except FabricgenError as error:
        sys.exit(_fail(error))
    except SystemExit as stop:
        # Typer has printed a usage error by now, but not as JSON.
        if "--json" in sys.argv and (message := getattr(stop.__context__, "format_message", None)):
            print(json.dumps({"ok": False, "error": message(), "problems": []}, indent=2))
        raise
