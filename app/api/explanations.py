"""The route for a model's explanations."""

from app.api.routing import make_router

router = make_router("questions")
