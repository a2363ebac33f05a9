"""Whether there is space to write, for the readiness of the API and of a worker."""

import os
import shutil
import tempfile
import time

from core.store.blobs import CHUNK_BYTES, Draft
from core.store.database import Database
from core.store.faults import DiskFull

MIN_FREE_BYTES = 8 << 20
TRIAL_DELAY_SECONDS = 10  # A failed write frees what it had taken, so a trial right after it would prove little.


def check_space(db: Database) -> None:
    """Raise `DiskFull` if a disk is nearly full, or if a write has found it full and a trial still does."""
    if shutil.disk_usage(tempfile.gettempdir()).free < MIN_FREE_BYTES:
        raise DiskFull("temporary files")
    if db.folder and shutil.disk_usage(db.folder).free < MIN_FREE_BYTES:
        raise DiskFull("the database")

    fault = db.full_disk.fault
    if fault is None:
        return
    if time.monotonic() < db.full_disk.seen_at + TRIAL_DELAY_SECONDS:
        raise fault.with_traceback(None)
    trial = Draft.create(db, "trial")
    try:
        trial.write_chunk("trial", 0, os.urandom(CHUNK_BYTES))  # random, since Postgres would compress zeros
    finally:
        trial.discard_if_unused()
    db.full_disk.fault = None
