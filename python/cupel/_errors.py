"""An exception for each kind of failure."""


class Error(Exception):
    """Any failure of Cupel's. `hint` says what to do about it, and may be empty."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\n  hint: {self.hint}" if self.hint else self.message


class UsageError(Error, ValueError):
    """An argument is wrong."""


class ProjectError(Error):
    """A project file is wrong."""


class SqlError(Error):
    """SQL does not parse or bind."""


class DataError(Error):
    """A value, a rule or a check failed."""


class ConflictError(Error):
    """Another writer came first, and nothing was changed."""


class NotFoundError(Error, LookupError):
    """There is no such table, tag, snapshot, run or environment."""


class DeniedError(Error):
    """It is not allowed, as a write to a pipeline's table is not."""


class UnsupportedError(Error):
    """The input is sound, but uses what Cupel does not read."""


class StorageError(Error):
    """A file, the catalog or a service could not be reached."""


# In the order of cupel::api::Error::Kind.
_KINDS = (
    UsageError,
    ProjectError,
    SqlError,
    DataError,
    ConflictError,
    NotFoundError,
    DeniedError,
    UnsupportedError,
    StorageError,
)


def of_kind(kind: int, message: bytes, hint: bytes) -> Error:
    made = _KINDS[kind] if kind < len(_KINDS) else Error
    return made(message.decode(errors="replace"), hint.decode(errors="replace"))
