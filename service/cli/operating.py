"""The commands that run the service. Imports wait until a command needs them, so that `--help` is quick."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from core.errors import RulemineError
from core.lazy import garbage_collector_paused
from service.cli.exits import ExitCode

if TYPE_CHECKING:
    from core.settings import Settings
    from core.store.database import Database

app = typer.Typer()

keys_app = typer.Typer(help="Manage API keys, in the database.", no_args_is_help=True)
app.add_typer(keys_app, name="keys")

DataDir = Annotated[
    Path | None,
    typer.Option(help="Where SQLite is kept if RULEMINE_DATABASE_URL is not set.", show_default="rulemine-data"),
]


@contextmanager
def _load_settings(data_dir: Path | None) -> Iterator["Settings"]:
    """Yield the settings. A RulemineError, from them or from the block, ends the command with its message."""
    try:
        yield _read_settings(data_dir)
    except RulemineError as error:
        typer.echo(f"rulemine: {error.detail}", err=True)
        driver_error = getattr(error.__cause__, "orig", None)  # SQLAlchemy keeps the database's own error there.
        if driver_error:
            typer.echo(str(driver_error), err=True)
        raise typer.Exit(ExitCode.FAILED) from None


def _read_settings(data_dir: Path | None) -> "Settings":
    from pydantic import ValidationError

    from core.settings import Settings

    try:
        return Settings(data_dir=data_dir) if data_dir else Settings()
    except ValidationError as error:
        first_error = error.errors()[0]
        setting = str(first_error["loc"][0])
        raise RulemineError("invalid_setting", f"RULEMINE_{setting.upper()}: {first_error['msg']}.") from None


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on. Beyond loopback it needs a key.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8000,
    data_dir: DataDir = None,
    demo: Annotated[bool, typer.Option("--demo", help="Mine a small example, and print what to try.")] = False,
) -> None:
    """Run the API. Without RULEMINE_BROKER_URL it also migrates the database and runs the jobs."""
    with _load_settings(data_dir) as settings:
        with garbage_collector_paused():
            from service import server

        server.serve(settings, host, port, demo)


@app.command()
def worker() -> None:
    """Run jobs from RULEMINE_DATABASE_URL and RULEMINE_BROKER_URL. Start as many as you like."""
    with _load_settings(data_dir=None) as settings:
        with garbage_collector_paused():
            from service import server

        server.run_worker(settings)


@app.command()
def migrate(data_dir: DataDir = None) -> None:
    """Create the database's tables, or bring them up to date."""
    with _load_settings(data_dir) as settings:
        with garbage_collector_paused():
            import migrations
            from core.store.database import Database

        migrations.upgrade(Database(settings.url))
        typer.echo("The database is up to date.")


@contextmanager
def _open_database(data_dir: Path | None) -> Iterator["Database"]:
    """Yield the database. That of a server without a broker is created if need be."""
    with _load_settings(data_dir) as settings:
        with garbage_collector_paused():
            import migrations
            from core.store.database import Database

        if not settings.database_url and not settings.data_dir.exists():
            # Without this notice, a key made in the wrong folder would seem to have locked a server that is still open.
            notice = (
                f"There was no database in {settings.data_dir.resolve()}, so this is a new one. For a server that "
                "runs elsewhere, give its --data-dir or RULEMINE_DATABASE_URL."
            )
            typer.echo(f"rulemine: {notice}", err=True)
        db = Database(settings.url)
        if settings.embedded:
            migrations.upgrade(db)
        yield db


def _wait_for_servers_to_reload_keys() -> None:
    """Servers cache the keys for a moment. Once the command has ended, its change must hold on all of them."""
    from core.store import keys

    time.sleep(keys.CACHE_SECONDS)


@keys_app.command("create")
def create_key(
    name: str,
    scope: Annotated[Literal["read", "predict", "write"], typer.Option(help="`write` includes the others.")],
    workspace: Annotated[str, typer.Option(help="The key sees only what belongs to this workspace.")] = "default",
    data_dir: DataDir = None,
) -> None:
    """Print a new key. It is not stored, and from now on every /v1 route needs one."""
    from core.store import keys

    with _open_database(data_dir) as db:
        secret = keys.create(db, name, scope, workspace)
    _wait_for_servers_to_reload_keys()
    typer.echo(secret)


@keys_app.command("list")
def list_keys(data_dir: DataDir = None) -> None:
    """Print each key's id, name, scope, dates and workspace, between tabs."""
    from core.store import keys

    with _open_database(data_dir) as db:
        for key in keys.list_all(db):
            state = f"revoked {key.revoked_at:%Y-%m-%d}" if key.revoked_at else "active"
            typer.echo(
                f"{key.id}\t{key.name}\t{key.scope}\tcreated {key.created_at:%Y-%m-%d}\t{state}\t{key.workspace}"
            )


@keys_app.command("revoke")
def revoke_key(name: Annotated[str, typer.Argument(help="Its name or id.")], data_dir: DataDir = None) -> None:
    """Refuse a key from now on. Revoking the last one does not open the service."""
    from core.store import keys

    with _open_database(data_dir) as db:
        keys.revoke(db, name)
    _wait_for_servers_to_reload_keys()


@app.command("usage")
def show_usage(data_dir: DataDir = None) -> None:
    """Print what each workspace has stored and the space that it takes, between tabs."""
    from core.store import retention

    with _open_database(data_dir) as db:
        typer.echo("workspace\tdatasets\trulesets\tjobs\tbytes")
        for usage in retention.usage(db):
            typer.echo("\t".join(map(str, usage)))


@app.command("examples")
def write_examples() -> None:
    """Write the manual's four example files into the current folder. A file that is there already is kept."""
    from core.jobs.examples import FILES

    for name, (make_text, _) in FILES.items():
        path = Path(f"{name}.csv")
        if path.exists():
            typer.echo(f"{path} is there already, and was left as it is")
        else:
            path.write_text(make_text())
            typer.echo(f"Wrote {path}")


@app.command("compile")
def compile_kernels() -> None:
    """Compile the kernels for this machine now, so that the first jobs need not wait for it."""
    from core.jobs.warm import warm_serving, warm_ups

    for warm_up in warm_ups().values():
        warm_up()
    warm_serving()
