"""What a run costs when little has changed."""

from pathlib import Path

from bench import harness
from bench.refresh import changes, feeds, first_builds, new_day, star

PARTS = ["day", "changes", "star", "first"]


def main() -> None:
    parser = harness.options(__doc__)
    option = parser.add_argument
    option("--only", nargs="+", choices=[*PARTS, *changes.CHANGES], help="parts, or single changes")
    option("--rows", type=int, default=5_000_000, help="in a month of rides or taxi")
    option("--sales", type=int, default=200_000, help="in each month under the changes")
    option("--lines", type=int, default=20_000_000, help="in the star; first builds take a tenth")
    option("--spread", choices=feeds.SPREADS, default="scattered", help="of the star's changes")
    option("--before", type=Path, help="another build of cupel, to time first builds beside")
    options = parser.parse_args()
    if options.only and "first" in options.only and not options.before:
        parser.error("first builds need --before")
    parts = set(options.only or PARTS)
    effort = options.repeat, options.threads

    print(harness.machine())
    if "day" in parts:
        with harness.scratch() as folder:
            new_day.report(folder, options.rows, *effort)
    if names := [name for name in changes.CHANGES if parts & {name, "changes"}]:
        with harness.scratch() as folder:
            changes.report(folder, names, options.sales, *effort)
    if "star" in parts:
        with harness.scratch() as folder:
            star.report(folder, options.lines, options.spread, *effort)
    if "first" in parts and options.before:
        with harness.scratch() as folder:
            before = options.before.resolve()
            first_builds.report(folder, before, options.rows, options.lines // 10, *effort)


if __name__ == "__main__":
    main()
