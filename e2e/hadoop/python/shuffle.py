"""A Spark job with a shuffle, which stops at two gates so that a test can act mid-job.

Each gate is a file that the test makes in the directory given.
"""

import sys
import time
from collections.abc import Iterable
from operator import add
from pathlib import Path

from pyspark import SparkContext


def wait_for(gate: Path) -> None:
    while not gate.exists():
        time.sleep(0.05)


def main(gates: Path) -> None:
    def by_remainder(part: int, numbers: Iterable[int]) -> Iterable[tuple[int, int]]:
        (gates / f"started-{part}").touch()
        wait_for(gates / "map")
        return ((number % 3, number) for number in numbers)

    with SparkContext(appName="shuffle") as spark:
        pairs = spark.range(30_000, numSlices=4).mapPartitionsWithIndex(by_remainder)
        print("sums:", sorted(pairs.reduceByKey(add, 3).collect()), flush=True)
        wait_for(gates / "exit")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
