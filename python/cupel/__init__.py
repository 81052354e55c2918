"""Cupel, a medallion lakehouse in one program.

lake = cupel.open("shop")
lake.run().tables["silver.orders"].quarantined
lake.sql("FROM gold.revenue WHERE day >= $d", d=date(2026, 1, 1)).to_pandas()
"""

from cupel import _native
from cupel._errors import (
    ConflictError,
    DataError,
    DeniedError,
    Error,
    NotFoundError,
    ProjectError,
    SqlError,
    StorageError,
    UnsupportedError,
    UsageError,
)
from cupel._lake import Lake, open
from cupel._reports import Effect, Finding, Ledger, Ledgers, Plan, Run, Verification, Written
from cupel._result import Result

__version__: str = _native.version
__all__ = [
    "ConflictError",
    "DataError",
    "DeniedError",
    "Effect",
    "Error",
    "Finding",
    "Lake",
    "Ledger",
    "Ledgers",
    "NotFoundError",
    "Plan",
    "ProjectError",
    "Result",
    "Run",
    "SqlError",
    "StorageError",
    "UnsupportedError",
    "UsageError",
    "Verification",
    "Written",
    "open",
]
