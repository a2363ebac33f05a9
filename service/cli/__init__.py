"""The `rulemine` command."""

import typer

from service.cli import mining, operating

app = typer.Typer(
    help="Mine rules from your data, store them, and predict from them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(mining.app)
app.add_typer(operating.app)
