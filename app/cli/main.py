"""The command line's entry point."""

import typer

from app.cli import (
    comparisons,
    datasets,
    effects,
    explanations,
    exports,
    fit,
    inversions,
    manage,
    names,
    operate,
    optima,
    private,
    report,
    serve,
    use,
)

cli = typer.Typer(
    help="Send a table over HTTP, get back predictions with error bars.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

_USE = "Use a running service"
for command in (
    fit.fit,
    use.predict,
    use.evaluate,
    manage.tables,
    manage.models,
    manage.jobs,
    manage.cancel,
    manage.delete,
):
    cli.command(rich_help_panel=_USE)(command)
cli.command("datasets", hidden=True)(manage.tables)

_KEEP = "Keep a model in use"
for keeping in (
    names.name,
    names.names,
    datasets.append,
    datasets.rows,
    comparisons.compare,
    exports.export,
):
    cli.command(rich_help_panel=_KEEP)(keeping)
cli.command("import", rich_help_panel=_KEEP)(exports.import_file)

_ASK = "Ask a model a question"
cli.command(rich_help_panel=_ASK)(effects.effects)
cli.command("explain", rich_help_panel=_ASK)(explanations.explanations)
cli.command("invert", rich_help_panel=_ASK)(inversions.inversions)
cli.command("optimize", rich_help_panel=_ASK)(optima.optima)
cli.command(rich_help_panel=_ASK)(report.report)

_RUN = "Run the service"
cli.command(rich_help_panel=_RUN)(serve.serve)
cli.command(rich_help_panel=_RUN)(operate.scheduler)
cli.command(rich_help_panel=_RUN)(operate.worker)
cli.command(rich_help_panel=_RUN)(operate.backup)
cli.command("compile", rich_help_panel=_RUN)(operate.compile_kernels)
cli.command(hidden=True)(private.private)
