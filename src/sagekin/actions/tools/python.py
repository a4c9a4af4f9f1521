"""The `python` tool: computation in Monty, which has no disk, network or processes of its own."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from sagekin.actions.tools.files import paths
from sagekin.actions.tools.protocol import Args, Effect, Place, Result, Target, takes

SECONDS = 10
MEMORY_BYTES = 256 << 20
OUTPUT_BYTES = 1_000_000
MAX_FILES = 16


class Python:
    name = "python"
    description = "Calculate with Python. It may read the files listed, and can change none."
    parameters = takes(
        "code", files={"type": "array", "items": {"type": "string"}, "maxItems": MAX_FILES}
    )
    effect: Effect = "compute"

    def targets(self, args: Args, place: Place) -> Sequence[Target]:
        files = (paths.spelled(name, place) for name in args.get("files", []))
        return [Target("compute"), *(paths.aim("read", file, place) for file in files)]

    def run(self, args: Args, place: Place) -> Result:
        import pydantic_monty as monty

        given = {
            PurePosixPath("/", name): paths.read_text(paths.resolved(name, place), place)
            for name in args.get("files", [])
        }
        copies = monty.OSAccess([monty.MemoryFile(*file) for file in given.items()])
        origin, printed = "document" if given else place.origin, monty.CollectString(OUTPUT_BYTES)
        limits = monty.ResourceLimits(
            max_feed_duration_secs=SECONDS, max_total_sleep_secs=SECONDS, max_memory=MEMORY_BYTES
        )
        try:
            with monty.Monty(max_processes=1) as pool, pool.checkout(limits=limits) as session:
                value = session.feed_run(args["code"], print_callback=printed, os=copies)
            text = printed.output + ("" if value is None else str(value))
        except (monty.MontyError, ValueError) as error:  # A huge integer refuses to become text.
            return Result(f"{printed.output}{error}", origin, failed=True)
        for file in copies.files:
            if (content := file.read_content()) != given.get(file.path):
                advice = f"Python cannot change {file.name}. Use write_file with this:"
                return Result(f"{advice}\n{content!s}", origin, failed=True)
        return Result(text.rstrip("\n") or "It printed nothing.", origin)
