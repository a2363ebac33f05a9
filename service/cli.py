"""The `rulemine` command. Imports wait until a command needs them, so that `--help` is quick."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from core.settings import Settings

app = typer.Typer(
    help="Mine rules from your data, store them, and predict from them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

DataDir = Annotated[
    Path | None,
    typer.Option(help="Where SQLite is kept if RULEMINE_DATABASE_URL is not set.", show_default="rulemine-data"),
]


@contextmanager
def configured(data_dir: Path | None) -> Iterator["Settings"]:
    """The settings; and errors that a user can mend, as one line."""
    from pydantic import ValidationError

    from core.errors import RulemineError
    from core.settings import Settings

    try:
        try:
            settings = Settings(data_dir=data_dir) if data_dir else Settings()
        except ValidationError as error:
            first = error.errors()[0]
            raise RulemineError(
                "invalid_setting", f"RULEMINE_{str(first['loc'][0]).upper()}: {first['msg']}."
            ) from None
        yield settings
    except RulemineError as error:
        cause = getattr(error.__cause__, "orig", None)
        typer.echo(f"rulemine: {error.detail}" + (f"\n{cause}" if cause else ""), err=True)
        raise typer.Exit(1) from None


@app.command()
def serve(
    host: str = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    data_dir: DataDir = None,
    demo: Annotated[bool, typer.Option("--demo", help="Mine a small example, and print what to try.")] = False,
) -> None:
    """Run the API. Without RULEMINE_BROKER_URL it also migrates the database and runs the jobs."""
    with configured(data_dir) as settings:
        from service import server

        server.serve(settings, host, port, demo)


@app.command()
def worker() -> None:
    """Run jobs from RULEMINE_DATABASE_URL and RULEMINE_BROKER_URL. Start as many as you like."""
    with configured(None) as settings:
        from service import server

        server.work(settings)


@app.command()
def migrate(data_dir: DataDir = None) -> None:
    """Create the database's tables, or bring them up to date."""
    with configured(data_dir) as settings:
        import migrations
        from core.store.database import Database

        migrations.upgrade(Database(settings.url))
        typer.echo("The database is up to date.")


@app.command("compile")
def compile_kernels() -> None:
    """Compile the kernels for this machine now, so that the first jobs need not wait for it."""
    from core.jobs.warm import warm_serving, warm_ups

    for warm in (*warm_ups().values(), warm_serving):
        warm()
