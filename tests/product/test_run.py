"""The main job, and its report in a real browser."""

import html
import json
import os
import re
import subprocess

import pytest

from fabricgen.predict.suite import Forecast
from fabricgen.report.html.page import report_html
from fabricgen.report.run import Run
from fabricgen.verify.run import verify_build
from tests.support import fabricgen, needs_programs
from tests.verify.seeding import append, built

# Runs in the page, and leaves what it measured in the title.
MEASURE = """<script>
const texts = [...document.querySelectorAll("#topology + * text")];
const labels = texts.map(text => text.getBoundingClientRect()).filter(box => box.width);
const overlap = (a, b) =>
  a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 2 && b.top < a.bottom - 2;
document.title = JSON.stringify({
  labels: labels.length,
  overlaps: labels.filter((a, i) => labels.slice(0, i).some(b => overlap(a, b))).length,
  smallest: Math.min(...labels.map(box => box.height)),
  too_wide: document.documentElement.scrollWidth > window.innerWidth,
  loaded: performance.getEntriesByType("resource").length,
  images: document.querySelectorAll("img").length,
});
</script>"""


def measured(page, folder):
    page = re.sub(r"<meta http-equiv[^>]*>", "", page)  # The page itself allows no script.
    (folder / "page.html").write_text(page + MEASURE)
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        *(f"--user-data-dir={folder / 'profile'}", "--window-size=1200,900", "--dump-dom"),
    ]
    command = ["chromium", *flags, (folder / "page.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=180, check=True).stdout
    return json.loads(html.unescape(re.search("<title>(.*?)</title>", dom)[1]))


def test_two_lines_give_a_verified_build_predictions_and_a_report(tmp_path):
    (tmp_path / "pod.yaml").write_text("gpus: 160\nfabric: roce\n")
    result = fabricgen("run", "pod.yaml", "-o", "out", "--json", cwd=tmp_path)
    document = json.loads(result.stdout)
    assert (result.returncode, document["ok"], document["verify"]["findings"]) == (0, True, [])
    results = {(r["collective"], r["size_bytes"] >> 20): r for r in document["simulate"]["results"]}
    assert {("all_reduce", 1), ("all_reduce", 64), ("alltoall", 16)} <= results.keys()
    assert results["permutation", 16]["network"]["spine_share"] == 1
    page = (tmp_path / "out/report.html").read_text()
    for part in ("Topology", "Findings", "Bus bandwidth", "Link use", "Deepest queue", "Racks"):
        assert part in page
    assert not re.search(r"""(src|href)=["']?(https?:|//)""", page)
    assert fabricgen("build", "pod.yaml", "-o", "out", "--check", cwd=tmp_path).returncode == 0


def test_a_finding_fails_the_run_but_still_gives_the_report(tmp_path):
    (tmp_path / "pod.yaml").write_text("{gpus: 8, fabric: roce, extra_lines: [nonsense]}")
    result = fabricgen("run", "pod.yaml", cwd=tmp_path)
    assert result.returncode == 1
    assert "nonsense" in (tmp_path / "build/report.html").read_text()


@needs_programs("chromium")
@pytest.mark.parametrize(
    "intent",
    [
        "{gpus: 8, fabric: roce}",
        "{gpus: 512, fabric: drivenets, wiring: tor, nodes: [{role: storage, count: 4}]}",
        "{gpus: 4096, fabric: infiniband}",
    ],
    ids=["8", "512", "4096"],
)
def test_the_drawing_is_readable_and_text_stays_text(intent, tmp_path):
    clean = built(intent)
    build = clean.edited(append("hosts/gpu001/nic.conf", "<img src=x>")(clean))
    page = report_html(Run(build, verify_build(build), Forecast(skipped="not asked for")))
    assert "&lt;img" in page
    found = measured(page, tmp_path)
    assert found.pop("labels") >= 2
    assert found.pop("smallest") >= 9
    assert found == {"overlaps": 0, "too_wide": False, "loaded": 0, "images": 0}
