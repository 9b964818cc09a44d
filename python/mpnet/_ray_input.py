"""A dataset's files as tables of `id` and `text`.

Ray's own readers would take some JSON texts and ids for dates or numbers, and need a free CPU.
"""

import os
import pathlib
from collections.abc import Iterator, Sequence
from itertools import islice

import pyarrow as pa
import pyarrow.dataset

from ._inputs import Path
from .errors import FileError, InputError
from .files import read_rows

_RECORD_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv")
_BATCH_ROWS = 128


def list_files(paths: Sequence[Path]) -> list[str]:
    """A folder gives the files in it, but for hidden ones and those such as _SUCCESS."""
    files = []
    for path in map(os.fspath, paths):
        local = pathlib.Path(path).absolute()
        if "://" in path:
            files.append(path)
        elif local.is_dir():
            inside = (file.relative_to(local) for file in local.rglob("*") if file.is_file())
            shown = (file for file in inside if not any(part[0] in "._" for part in file.parts))
            files += sorted(str(local / file) for file in shown)
        elif local.exists():
            files.append(str(local))
        else:
            raise FileError(f"cannot read {path}: No such file or directory")
    if not files:
        raise InputError("the input has no files")
    return list(dict.fromkeys(files))


def _read_records(path: str, column: str, id_column: str) -> Iterator[pa.Table]:
    rows = read_rows(path, column=column, id_column=id_column)
    while part := list(islice(rows, _BATCH_ROWS)):
        ids, texts = zip(*part, strict=True)
        yield pa.table({"id": pa.array(ids), "text": pa.array(texts)})


def _read_parquet(path: str, column: str, id_column: str) -> Iterator[pa.Table]:
    dataset = pyarrow.dataset.dataset(path, format="parquet")
    present = dataset.schema.names
    parts = [column] if column in present else column.split(",")
    wanted = list(dict.fromkeys([id_column, *parts]))
    if missing := [name for name in wanted if name not in present]:
        raise InputError(f"{path} has no column {missing[0]!r} among {present}")
    for batch in dataset.to_batches(columns=wanted, batch_size=_BATCH_ROWS, use_threads=False):
        if batch[id_column].null_count:
            raise InputError(f"{path}: a record has a null in {id_column!r}, and so no id")
        texts = []
        for row in batch.to_pylist():
            if wrong := [name for name in parts if not isinstance(row[name], str)]:
                raise InputError(
                    f"{path}: the record with id {row[id_column]!r} has {row[wrong[0]]!r} "
                    f"in {wrong[0]!r}, which is no text"
                )
            texts.append(" ".join(row[name] for name in parts if row[name]))
        yield pa.table({"id": batch[id_column], "text": pa.array(texts, pa.string())})


def read_files(names: pa.Table, column: str, id_column: str) -> Iterator[pa.Table]:
    for path in names["item"].to_pylist():
        read = _read_records if path.lower().endswith(_RECORD_SUFFIXES) else _read_parquet
        try:
            yield from read(path, column, id_column)
        except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError) as error:
            raise InputError(f"{path}: {error}") from None
