"""The database's schema, version by version, for Alembic."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from core.errors import Conflict
from core.store.database import Database

_SCRIPTS = ScriptDirectory(str(Path(__file__).parent))
_ADVISORY_LOCK_ID = 0x72756C65  # any number that other users of the database are unlikely to lock


def upgrade(db: Database, target: str = "head") -> None:
    """Bring the schema up to date, all or nothing. Safe to run from several machines at once."""
    with db.write() as connection:
        if db.is_postgres:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK_ID})")
        revision = MigrationContext.configure(connection).get_current_revision()
        known_revisions = {script.revision for script in _SCRIPTS.walk_revisions()}
        if revision and revision not in known_revisions:
            raise Conflict(
                "newer_format", f"The database has schema {revision}, from a later rulemine. Upgrade rulemine."
            )
        config = Config(attributes={"connection": connection})
        # Alembic's options treat % as the start of a substitution.
        config.set_main_option("script_location", _SCRIPTS.dir.replace("%", "%%"))
        command.upgrade(config, target)


def is_current(db: Database) -> bool:
    """Return whether the database has the schema of this version."""
    with db.read() as connection:
        return MigrationContext.configure(connection).get_current_revision() == _SCRIPTS.get_current_head()
