"""A first `report --json`, beside aiburn and a plain read of the same logs."""

import json
import shutil
from dataclasses import dataclass

from lab import governor, history, measure
from lab.bench.site import Site
from lab.job import require
from lab.measure import Sample, median_seconds, peak_megabytes


@dataclass(frozen=True)
class Import:
    seconds: float
    megabytes: float
    peer_seconds: float
    store_percent: float


def first_import(site: Site) -> Import:
    size = sum(file.stat().st_size for file in history.log_files(site.logs))
    # The programs take turns, so that a busy moment costs them alike. The first round only warms the page cache.
    rounds = [one_round(site) for _ in range(4 if size > 2e9 else 8)]
    floors, peers, ours = zip(*rounds[1:], strict=True)
    floor, peer, own = map(median_seconds, (floors, peers, ours))
    store = 100 * sum(file.stat().st_size for file in site.home.iterdir()) / size
    print(
        f"{site.name}: {history.describe(site.logs)}\n  {own:.3f} s and {peak_megabytes(ours):.0f} MB, exact; "
        f"wc -l {floor:.3f} s; aiburn {peer:.3f} s and {peak_megabytes(peers):.0f} MB ({peer / own:.2f}x); "
        f"the store is {store:.2f}% of the logs"
    )
    return Import(own, peak_megabytes(ours), peer, store)


def one_round(site: Site) -> tuple[Sample, Sample, Sample]:
    floor = measure.read_floor(history.log_files(site.logs))
    peer = measure.measure("aiburn", "daily", "--json", HOME=str(site.logs))
    shutil.rmtree(site.home)
    site.new_home()
    ours = measure.measure(governor.PROGRAM, "report", "--json", **site.environment)
    total, truth = json.loads(ours.output)["total"], dict(history.true_total(site.logs))
    total["promptTokens"] = total["inputTokens"] + total["cacheReadTokens"] + total["cacheWriteTokens"]
    found = {figure: total[figure] for figure in truth}
    require(found == truth, f"the report has {found}, but the truth is {truth}")
    return floor, peer, ours
