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

_RECORD_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".tab")
_BATCH_ROWS = 128


def list_files(paths: Sequence[Path]) -> list[str]:
    """A folder gives the files in it, but for hidden ones and those such as _SUCCESS."""
    files = []
    for path in (os.fspath(path) for path in paths):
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


def _read_records(path: str, column: str, id_column: str | None) -> Iterator[pa.Table]:
    rows = read_rows(path, column=column, id_column=id_column)
    while part := list(islice(rows, _BATCH_ROWS)):
        ids, texts = zip(*part, strict=True)
        yield pa.table({"id": pa.array(ids), "text": pa.array(texts)})


def _read_parquet(path: str, column: str, id_column: str | None) -> Iterator[pa.Table]:
    dataset = pyarrow.dataset.dataset(path, format="parquet")
    present = dataset.schema.names
    names = {name.strip().casefold(): name for name in present} | {name: name for name in present}

    def named(name: str, flag: str) -> str:
        if found := names.get(name) or names.get(name.strip().casefold()):
            return str(found)
        raise InputError(f"{path} has no column {name!r} among {present}; name it with {flag}")

    key = named(
        id_column or ("_id" if "id" not in names and "_id" in names else "id"), "--id-column"
    )
    parts = [
        named(name, "--column") for name in ([column] if column in names else column.split(","))
    ]
    wanted = list(dict.fromkeys([key, *parts]))
    for batch in dataset.to_batches(columns=wanted, batch_size=_BATCH_ROWS, use_threads=False):
        texts = []
        for row in batch.to_pylist():
            if wrong := [name for name in parts if not isinstance(row[name], str)]:
                raise InputError(
                    f"{path}: the record with id {row[key]!r} has {row[wrong[0]]!r} "
                    f"in {wrong[0]!r}, which is no text"
                )
            texts.append(" ".join(row[name] for name in parts if row[name]))
        yield pa.table({"id": batch[key], "text": pa.array(texts, pa.string())})


def read_files(names: pa.Table, column: str, id_column: str | None) -> Iterator[pa.Table]:
    for path in names["item"].to_pylist():
        read = _read_records if path.lower().endswith(_RECORD_SUFFIXES) else _read_parquet
        try:
            for table in read(path, column, id_column):
                if table["id"].null_count:
                    raise InputError(f"{path}: a record has no id; name its field with --id-column")
                yield table
        except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError) as error:
            raise InputError(f"{path}: {error}") from None


def check_files(names: pa.Table, column: str, id_column: str | None) -> Iterator[pa.Table]:
    """Reads them through, and gives the types of their ids."""
    tables = read_files(names, column, id_column)
    types = {str(table["id"].type) for table in tables if table.num_rows}
    yield pa.table({"type": pa.array(types, pa.string())})
