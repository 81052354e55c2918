"""Searches a warehouse for a value: in names, in bytes, and in all that Parquet and Avro encode."""

import gzip
import io
import tempfile
import zipfile

import pyarrow.parquet as pq

# Short enough to be a whole bound, and the greatest of its column.
MARKER = "zzmarker"


def _avro(content):
    from pyiceberg.avro.file import AvroFile
    from pyiceberg.io.pyarrow import PyArrowFileIO

    with tempfile.NamedTemporaryFile() as copy:
        copy.write(content)
        copy.flush()
        with AvroFile(PyArrowFileIO().new_input(copy.name)) as records:
            return repr(list(records))


def _decoded(content):
    if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        return repr(pq.ParquetFile(io.BytesIO(content)).read().to_pydict()).encode()
    if content.startswith(b"Obj\x01"):
        return _avro(content).encode()
    if content.startswith(b"\x1f\x8b"):
        return gzip.decompress(content)
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return b"".join(map(archive.read, archive.namelist()))
    return b""


def holders(files, marker=MARKER):
    """The names of those of the (name, bytes) pairs that hold it, in any case."""
    return [
        name
        for name, content in files
        if marker.encode() in (name.encode() + content + _decoded(content)).lower()
    ]


def files_under(folder):
    for path in folder.rglob("*"):
        yield str(path.relative_to(folder)), path.read_bytes() if path.is_file() else b""


def traces(project, marker=MARKER):
    return holders(files_under(project.warehouse), marker)
