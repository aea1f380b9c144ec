#!/usr/bin/env python3
"""Times every interface on generated histories, beside the peers and the floor, and checks the targets."""

from lab import job, measure, packages, sandbox
from lab.bench import calls, idle, imports
from lab.bench.site import Site, Targets

SHAPES = {"small files": 1000, "one file": 700, "long lines": 400, "compressed": 500}


def main() -> None:
    parser = job.command_line(__doc__)
    parser.add_argument("--seed", type=int, default=7, help="(default: %(default)s)")
    parser.add_argument("--quick", action="store_true", help="only the history of 1 GB")
    args = parser.parse_args()
    peers = [packages.aiburn(args.scratch), packages.ccusage(args.scratch)]
    sandbox.enter(args.binary, args.scratch, [*peers, "zstd", *measure.PROGRAMS])
    print(f"{measure.cores()} cores, seed {args.seed}")

    sizes = [1000] if args.quick else [10, 1000, 10_000]
    sites, targets = {size: Site(args.scratch, size, args.seed) for size in sizes}, Targets()
    shaped = [] if args.quick else [Site(args.scratch, size, args.seed, shape) for shape, size in SHAPES.items()]
    first = {site: imports.first_import(site) for site in [*sites.values(), *shaped]}
    usual, peer = sites[1000], first[sites[1000]].peer_seconds
    times = calls.time_all(list(sites.values()))

    def ratio(name: str, base: str = calls.VERSION) -> float:
        return times[name][usual] / times[base][usual]

    targets.least("first import, times as fast as aiburn", peer / first[usual].seconds, 2.5)
    targets.most("first import, MB", first[usual].megabytes, 64)
    for command in ("status", "report --json"):
        targets.least(f"{command} again, times as fast as aiburn", peer / times[command][usual], 30)
    targets.most("a tool's hook with a new reply, times --version", ratio(calls.TOOL_HOOK), 2.5)
    targets.most("statusline with a new reply, times --version", ratio(calls.STATUS_LINE), 2.5)
    targets.least("the same, times as fast as ccusage", calls.ccusage(usual) / times[calls.STATUS_LINE][usual], 500)
    for tool in ("check_admission", "get_budget_status"):
        targets.most(f"{tool}, times a ping", ratio(tool, "ping"), 5)
    for start in calls.STARTS:
        targets.most(f"{start}, times --version", ratio(start), 4)
    idle.idle_servers(usual, targets)
    idle.calls_during_import(usual, targets)
    targets.most("the store, % of the logs", first[usual].store_percent, 2)
    targets.most("audit lines from 1,000 calls", calls.audit_growth(usual), 0)
    if large := sites.get(10_000):
        targets.most("10 GB: import, times that of 1 GB", first[large].seconds / first[usual].seconds, 11)
        targets.most("10 GB: memory, times that of 1 GB", first[large].megabytes / first[usual].megabytes, 2)
        worst = max(calls.IN_A_SESSION, key=lambda name: times[name][large] / times[name][usual])
        targets.most(f"10 GB: the worst hook or tool ({worst})", times[worst][large] / times[worst][usual], 1.3)
    targets.conclude()


if __name__ == "__main__":
    job.conclude(main)
