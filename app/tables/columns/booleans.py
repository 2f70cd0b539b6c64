"""True and false, as people, programs and spreadsheets in other languages spell them."""

from app.tables.text import fold

_TRUE = "true yes on t y 1 .true. wahr ja vrai oui verdadero sí vero verdadeiro sim waar"
_FALSE = "false no off f n 0 .false. falsch nein faux non falso não onwaar nee"
_TRUTHS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)
_TRUTHS |= {"1.0": True, "0.0": False}


def parse_boolean(text: str) -> bool | None:
    return _TRUTHS.get(fold(text)) if len(text) < 20 else None
