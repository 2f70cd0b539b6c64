import re
from pathlib import Path

from app.settings import Settings, variable

PAGE = Path(__file__).parents[2] / "docs" / "deployment.md"


def test_the_manual_lists_every_setting_with_its_true_default(monkeypatch):
    defaults = Settings()
    rows = dict(re.findall(r"^\| `(ERRORBAR_\w+)` \| `?([^`|]*?)`? ?\|", PAGE.read_text(), re.M))
    for name, value in rows.items():
        monkeypatch.setenv(name, value)

    assert set(rows) == set(map(variable, Settings.model_fields))
    assert Settings() == defaults


def test_lists_are_comma_separated_and_secrets_do_not_print(monkeypatch):
    monkeypatch.setenv("ERRORBAR_API_KEYS", " first, 123 ,")
    monkeypatch.setenv("ERRORBAR_DATABASE_URL", "postgresql://u:hidden@h/d")

    settings = Settings()

    assert [key.get_secret_value() for key in settings.api_keys] == ["first", "123"]
    assert "'first'" not in repr(settings)
    assert "hidden" not in repr(settings)
