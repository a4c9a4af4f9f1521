"""The `python` tool: pure computation in Monty, which has no files, network or processes."""

from sagekin.tools.protocol import Args, Effect, Place, Result, takes

SECONDS = 10
MEMORY_BYTES = 256 << 20
OUTPUT_BYTES = 1_000_000


class Python:
    name = "python"
    description = "Calculate with Python. It cannot open files."
    parameters = takes("code")
    effect: Effect = "compute"

    def run(self, args: Args, place: Place) -> Result:
        from pydantic_monty import CollectString, Monty, MontyError, ResourceLimits

        printed = CollectString(OUTPUT_BYTES)
        limits = ResourceLimits(
            max_feed_duration_secs=SECONDS, max_total_sleep_secs=SECONDS, max_memory=MEMORY_BYTES
        )
        try:
            with Monty(max_processes=1) as pool, pool.checkout(limits=limits) as session:
                value = session.feed_run(args["code"], print_callback=printed)
            text = printed.output + ("" if value is None else str(value))
        except (MontyError, ValueError) as error:  # A huge integer refuses to become text.
            advice = " Use read_file for files." if "PermissionError" in str(error) else ""
            return Result(f"{printed.output}{error}{advice}", place.origin, failed=True)
        return Result(text.rstrip("\n") or "It printed nothing.", place.origin)
