"""What is known of a model, and following its fit to the end."""

from typing import Self

from errorbar import _remedies, _summary
from errorbar._connection import route
from errorbar._errors import FitError, Json, warn
from errorbar._progress import ACTIVE, follow
from errorbar._records import Record


class Fit(Record):
    """A model's description, in any state of its job. `Model` adds the questions."""

    _collection = "models"

    @property
    def status(self) -> str:
        """As last seen: queued, running, succeeded, failed or cancelled."""
        return str(self.json["status"])

    @property
    def spec(self) -> Json:
        """The request, with its defaults."""
        return dict(self.json["spec"])

    @property
    def summary(self) -> Json:
        """What was fitted, and in `validation` its scores on held-out rows. Empty until then."""
        return dict(self.json["summary"] or {})

    @property
    def diagnostics(self) -> Json:
        """The `verdict`, its `reasons`, and the figures behind them. Empty until it is fitted."""
        return dict(self.json["diagnostics"] or {})

    @property
    def names(self) -> list[str]:
        """Those that stood for it when it was last read."""
        return list(self.json["names"])

    def refresh(self) -> Self:
        """Read its status again."""
        self.json = self.client.request("GET", self._path())
        return self

    def wait(self, timeout: float | None = None) -> Self:
        """Follow the fit to its end, and warn of what it found. A failure is a FitError."""
        if self.status in ACTIVE:
            try:
                follow(self.client, self.json["job_id"], self.client.progress, timeout)
            except KeyboardInterrupt as interrupt:
                if self.client._private:  # No one else is waiting for it.
                    self.cancel()
                else:
                    stop = f"client.model({self.id!r}).cancel()"
                    interrupt.add_note(f"The fit goes on. Fit again to follow it, or: {stop}")
                raise
            self.refresh()
        if self.status != "succeeded":
            raise FitError(self.json)
        warn(self.warnings)
        if self.diagnostics["verdict"] != "ok":
            warn([_remedies.verdict(self.diagnostics)])
        return self

    def cancel(self) -> Self:
        """Stop the fit, for everyone who shares it."""
        self.client.request("POST", route("jobs", self.refresh().json["job_id"], "/cancel"))
        return self.refresh()

    def __repr__(self) -> str:
        return f"<Model {self.id}: {_summary.headline(self.json)}>"

    def __str__(self) -> str:
        return _summary.as_text(self.json)

    def _repr_html_(self) -> str:
        return _summary.as_html(self.json)
