"""`fabricgen plan`."""

from fabricgen.cli.build import IntentArgument
from fabricgen.cli.console import JsonOption, print_json


def plan(intent: IntentArgument, as_json: JsonOption = False) -> None:
    """Show the design and why it is so. Writes no files."""
    from fabricgen.intent.load import load
    from fabricgen.report.plan import plan_json, plan_lines
    from fabricgen.topology.sizing.plan import make_plan

    design = make_plan(load(intent))
    if as_json:
        print_json(plan_json(design))
    else:
        print("\n".join(plan_lines(design)))
