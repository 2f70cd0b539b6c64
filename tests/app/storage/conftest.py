from tests.app.storage.databases import postgres, settings, store

__all__ = ["postgres", "settings", "store"]
