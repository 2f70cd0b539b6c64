"""The command line's entry point."""

import typer

from app.cli import fit, manage, operate, serve, use

cli = typer.Typer(
    help="Send a table over HTTP, get back predictions with error bars.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

_USE = "Use a running service"
for command in (fit.fit, use.predict, use.evaluate, manage.models, manage.jobs, manage.cancel):
    cli.command(rich_help_panel=_USE)(command)

_RUN = "Run the service"
cli.command(rich_help_panel=_RUN)(serve.serve)
cli.command(rich_help_panel=_RUN)(operate.scheduler)
cli.command(rich_help_panel=_RUN)(operate.worker)
cli.command(rich_help_panel=_RUN)(operate.backup)
cli.command("compile", rich_help_panel=_RUN)(operate.compile_kernels)
