#!/usr/bin/env python3
"""Fills a new home folder with Claude Code and Codex logs, and puts their true totals in its truth.json."""

import argparse
from pathlib import Path

from lab import history


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path, help="a new or empty folder")
    history.add_options(parser)
    args = parser.parse_args()
    if args.home.exists() and (not args.home.is_dir() or any(args.home.iterdir())):
        parser.error(f"{args.home} is not an empty folder: name a new one")
    history.write(args.home, megabytes=args.megabytes, days=args.days, seed=args.seed)
    print(history.describe(args.home))


if __name__ == "__main__":
    main()
