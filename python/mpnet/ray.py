"""Embedding a dataset with Ray Data. It needs the extra `mpnet-cpp[ray]`."""

from __future__ import annotations

import contextlib
import os
import pathlib
import shutil
import uuid
import warnings
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.dataset
import ray
import ray.data
from ray._private import ray_constants

from . import _core
from ._inputs import Path
from ._ray_input import check_files, list_files, read_files
from .embedding import TextEmbedding
from .errors import (
    Error,
    FileError,
    InputError,
    ItemError,
    ModelError,
    TruncationWarning,
    warn_of_truncation,
)
from .settings import EmbeddingSettings

if TYPE_CHECKING:
    from typing_extensions import Unpack

# A block is what a killed worker repeats: some 20 seconds of one core's work.
_BLOCK_BYTES = 1 << 18
_ROWS_A_FILE = 50_000
_ROWS_A_GPU_BATCH = 4096  # Ray demands a number. The model cuts them up by its budget of tokens.


class _Embedder:
    def __init__(self, name: str, revision: str, settings: Any) -> None:
        self.model = TextEmbedding(name, **settings | {"revision": revision})
        if (source := self.model._core.source()) and source[1] != revision:
            raise ModelError(f"{name} holds another model on this node than on the driver")

    def __call__(self, batch: pa.Table) -> Iterator[pa.Table]:
        ids, texts = batch["id"], batch["text"].to_pylist()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", TruncationWarning)
            try:
                vectors = self.model.embed(texts)
            except ItemError as error:
                raise InputError(f"the record with id {ids[error.index]}: {error.cause}") from None
        cut = [False] * len(texts)
        if caught:
            prompt = self.model._core.prompt()
            cut = [self.model.token_count(prompt + t) > self.model.max_length for t in texts]
        embeddings = pa.FixedSizeListArray.from_arrays(vectors.ravel(), self.model.dimension)
        yield pa.table({"id": ids, "embedding": embeddings, "truncated": cut})


@contextlib.contextmanager
def _connected(address: str | None) -> Iterator[None]:
    if ray.is_initialized():
        if address is not None:
            raise InputError("this process is already connected to Ray, so give no address")
        yield
        return
    with contextlib.ExitStack() as stack:
        if address is None:
            # Ray stays on loopback only where it thinks that clusters are not supported.
            from unittest.mock import patch

            local = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
            stack.enter_context(patch.dict(os.environ, local))
            stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        stack.callback(ray.shutdown)
        ray.init(address or "local", include_dashboard=False)
        yield


@contextlib.contextmanager
def _draft_of(output: str) -> Iterator[str]:
    """A folder gets its name when it is complete. Object stores cannot rename."""
    if "://" in output:
        yield output
        return
    target = pathlib.Path(output).resolve()
    if target.exists() and not (target.is_dir() and not os.listdir(target)):
        raise FileError(f"{output} exists and is not an empty folder")
    draft = target.with_name(f"{target.name}.partial-{uuid.uuid4().hex[:8]}")
    draft.mkdir(parents=True)
    try:
        yield str(draft)
        draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextlib.contextmanager
def _own_errors() -> Iterator[None]:
    """Ray wraps a worker's exception in its own, and keeps it only if a generator raised it."""
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause and (
            not isinstance(cause, Error) or isinstance(cause, ray.exceptions.RayError)
        ):
            inner = getattr(cause, "cause", None)
            cause = inner if isinstance(inner, BaseException) else cause.__cause__
        raise (cause or error) from None


def _room_on(node: dict[str, Any], cpus: int, gpus: int) -> int:
    has = node["Resources"] if node["Alive"] else {}
    room = int(has.get("CPU", 0)) // cpus
    return min(room, int(has.get("GPU", 0))) if gpus else room


def embed_dataset(
    input: Path | Sequence[Path],
    output: Path,
    model: Path = _core.DEFAULT_MODEL,
    *,
    column: str = "text",
    id_column: str | None = None,
    address: str | None = None,
    cpus_per_worker: int = 1,
    workers: int | None = None,
    **settings: Unpack[EmbeddingSettings],
) -> int:
    """Embeds files or folders of Parquet or JSON Lines into a new folder of Parquet files.

    Their columns are `id`, `embedding` and `truncated`, in no set order of rows. It gives the
    count of rows. It uses the Ray that is connected or is at `address`, or else starts a local one.
    Every node must see the paths.
    """
    if cpus_per_worker < 1 or "threads" in settings:
        raise InputError("a worker's threads are cpus_per_worker, which must be at least 1")
    files = list_files([input] if isinstance(input, str | os.PathLike) else input)
    settings["threads"] = cpus_per_worker
    device = settings.get("device") or "cpu"
    if device.startswith("cuda:"):
        raise InputError("Ray gives each worker a GPU of its own, so the device must be 'cuda'")
    gpus = int(device == "cuda")
    # It fails early, and fixes the revision for all. The driver need not have a GPU.
    on_driver: Any = settings | ({"device": "cpu", "compute_type": None} if gpus else {})
    driver = TextEmbedding(model, **on_driver)
    name, revision = driver._core.source() or ("", "")
    if not gpus:
        settings["compute_type"] = driver.compute_type  # type: ignore[typeddict-item]
    del driver

    with _draft_of(os.fspath(output)) as draft, _connected(address), _own_errors():
        nodes = ray.nodes()  # type: ignore[no-untyped-call]
        room: int = sum(_room_on(node, cpus_per_worker, gpus) for node in nodes)
        if not 1 <= (workers := room if workers is None else workers) <= room:
            each = f"{cpus_per_worker} CPUs{' and a GPU' if gpus else ''}"
            raise InputError(f"the cluster has room for {room} workers of {each}")
        helpers = max(1, workers // 8)
        # Reading and writing reserve no CPU, so the workers can have them all and starve neither.
        records = ray.data.from_items(files, override_num_blocks=len(files))
        records.context.target_max_block_size = _BLOCK_BYTES
        reading: dict[str, Any] = {
            "fn_args": (column, id_column),
            "batch_format": "pyarrow",
            "num_cpus": 0,
            "compute": ray.data.TaskPoolStrategy(size=helpers),
        }
        # A bad row should not be found after hours of work.
        checked = records.map_batches(check_files, **reading)  # type: ignore[arg-type]
        types = {row["type"] for row in checked.take_all()}
        if len(types) > 1:
            raise InputError(f"the ids are of several types: {', '.join(sorted(types))}")
        records.map_batches(read_files, **reading).map_batches(  # type: ignore[arg-type]
            _Embedder,
            fn_constructor_args=(os.fspath(name), revision, settings),
            batch_size=_ROWS_A_GPU_BATCH if gpus else None,
            batch_format="pyarrow",
            num_cpus=cpus_per_worker,
            num_gpus=gpus,
            compute=ray.data.ActorPoolStrategy(min_size=1, max_size=workers, initial_size=workers),
        ).write_parquet(
            draft,
            min_rows_per_file=_ROWS_A_FILE,
            ray_remote_args={"num_cpus": 0},
            concurrency=helpers,
            mode=ray.data.SaveMode.ERROR if "://" in draft else ray.data.SaveMode.APPEND,
        )
        written = pyarrow.dataset.dataset(draft)
        rows = int(written.count_rows())
        cut = rows and written.count_rows(filter=pyarrow.dataset.field("truncated"))
    if cut:
        warn_of_truncation(cut, rows)
    return rows
