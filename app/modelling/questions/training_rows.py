"""The rows that a model learned from, as a question reads them."""

from app.modelling.predictions.predict import Query
from app.modelling.stored import StoredModel
from app.tables.table import Table


def learned_from(model: StoredModel, table: Table) -> Query:
    """Those of its dataset that have a target."""
    query = Query(model, table)
    return query if query.labelled.all() else Query(model, table.take(query.labelled))
