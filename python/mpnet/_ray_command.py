"""`mpnet ray`"""

import argparse
import sys

from . import _core
from .errors import Error


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mpnet ray",
        description="Embed Parquet or JSON Lines files into Parquet, with Ray Data.",
        argument_default=argparse.SUPPRESS,
    )
    add = parser.add_argument
    add("-i", "--input", nargs="+", required=True, metavar="PATH", help="files or folders")
    add("-o", "--output", required=True, metavar="FOLDER", help="a new or empty folder")
    add("-m", "--model", metavar="ID|FOLDER", help=f"default: {_core.DEFAULT_MODEL}")
    add("--column", metavar="NAME[,NAME]", help="the text's field; several are joined")
    add("--id-column", metavar="NAME", help="default: id or _id")
    add("--address", help="a cluster to join; by default a local Ray is started")
    add("--cpus-per-worker", type=int, metavar="N", help="default: 1")
    add("--workers", type=int, metavar="N", help="default: as many as the cluster has room for")
    settings = parser.add_argument_group("settings, as for mpnet embed").add_argument
    for name in ("revision", "cache-dir", "compute-type", "device", "overflow", "prompt"):
        settings(f"--{name}")
    for name in ("max-length", "stride", "batch-size"):
        settings(f"--{name}", type=int, metavar="N")
    settings("--pooling", type=lambda modes: modes.split(","))
    settings("--normalize", action=argparse.BooleanOptionalAction)
    settings("--offline", action="store_true")
    return parser


def run(words: list[str]) -> int:
    arguments = vars(_parser().parse_args(words))
    try:
        from .ray import embed_dataset

        embed_dataset(**arguments)
    except ModuleNotFoundError as error:
        print(f"mpnet: error: {error}; install mpnet-cpp[ray]", file=sys.stderr)
    except (Error, OSError) as error:
        print(f"mpnet: error: {error}", file=sys.stderr)
    else:
        return 0
    return 1
