"""Which of the seeded faults a live Batfish finds, by the built-in check that catches them.

Usage, from the top of a clone: python -m benchmarks.batfish_faults HOST [NAME_PREFIX]
"""

import sys
from collections import Counter

from fabricgen.buildfolder.read import Build
from fabricgen.network.parse import read_network
from fabricgen.verify.batfish.service import batfish_at
from fabricgen.verify.batfish.snapshot import Snapshot
from fabricgen.verify.context import CheckContext
from fabricgen.verify.run import verify_build
from tests.verify.seeding import built, corpus


def snapshot_of(build: Build) -> object:
    context = CheckContext(build, read_network(build))
    return context.is_ethernet and Snapshot(context).files


def main() -> None:
    host, prefix = sys.argv[1], "".join(sys.argv[2:3])
    seeded, found, differing = Counter(), Counter(), []
    for name, seed in corpus().items():
        if not name.startswith(prefix):
            continue
        build = seed.build()
        # Where Batfish would get the clean fabric's files, there is nothing for it to find.
        visible = snapshot_of(build) != snapshot_of(built(seed.intent))
        with batfish_at(host if visible else None) as service:
            verdict = verify_build(build, batfish=service)
        failed = [c for c in verdict.checks if c.status == "failed" and "batfish-" in c.id]
        own = [check.id for check in failed if check.id != "batfish-agreement"]
        differing += [f"{name}: {c.notes}" for c in failed if c.id == "batfish-agreement"]
        seeded[seed.check] += 1
        found[seed.check] += bool(own)
        print(f"{name}: {', '.join(own) or '-'}", file=sys.stderr, flush=True)
    print("| built-in check | faults | Batfish finds |\n| --- | --- | --- |")
    for check, count in seeded.items():
        print(f"| `{check}` | {count} | {found[check]} |")
    print(f"| all | {seeded.total()} | {found.total()} |")
    print("\nRoutes differ on:", *differing or ["none"], sep="\n")


if __name__ == "__main__":
    main()
