"""Golden files: output that is kept, so that any change to it shows in a review.

`pytest tests/golden --update-golden` writes them anew. Read the diff before you commit it.
"""

from pathlib import Path

FOLDER = Path(__file__).parent / "expected"


def assert_golden(config, name, text):
    path = FOLDER / name
    if config.getoption("update_golden"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    assert text.splitlines() == path.read_text().splitlines(), f"{name} differs; see {__file__}"
