"""The changes between two OpenAPI documents that would break a client of the older one."""

from collections.abc import Iterator
from typing import Any

Node = dict[str, Any]

_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems")


def breaking_changes(old: Node, new: Node) -> list[str]:
    """Whatever could be sent must still be taken, and whatever was promised must still come."""
    return list(_Comparison(old, new).operations())


class _Comparison:
    def __init__(self, old: Node, new: Node) -> None:
        self.old, self.new = old, new

    def operations(self) -> Iterator[str]:
        for path, methods in self.old["paths"].items():
            for method, before in methods.items():
                where = f"{method.upper()} {path}"
                after = self.new["paths"].get(path, {}).get(method)
                if after is None:
                    yield f"{where} is gone"
                    continue
                if (before["operationId"], before["tags"]) != (after["operationId"], after["tags"]):
                    yield f"{where} has another name in generated clients"
                yield from self._schema(_parameters(before), _parameters(after), where, sent=True)
                bodies = before.get("requestBody", {}), after.get("requestBody", {})
                yield from self._content(*bodies, f"{where} request", sent=True)
                for status, response in before["responses"].items():
                    if status not in after["responses"]:
                        yield f"{where} no longer answers {status}"
                        continue
                    responses = response, after["responses"][status]
                    yield from self._content(*responses, f"{where} {status}", sent=False)

    def _content(self, before: Node, after: Node, where: str, *, sent: bool) -> Iterator[str]:
        now = _resolve(self.new, after).get("content", {})
        for media_type, content in _resolve(self.old, before).get("content", {}).items():
            if media_type in now:
                yield from self._schema(content["schema"], now[media_type]["schema"], where, sent)
            else:
                yield f"{where} has lost {media_type}"

    def _schema(self, before: Node, after: Node, where: str, sent: bool) -> Iterator[str]:
        """Each form that the sender may use needs a form of the receiver's that takes it."""
        if sent and before.get("default") not in (None, after.get("default")):
            yield f"{where} has another default"
        olds, news = _forms(self.old, before), _forms(self.new, after)
        if sent:
            tried = [[list(self._form(o, n, where, sent)) for n in news] for o in olds]
        else:
            tried = [[list(self._form(o, n, where, sent)) for o in olds] for n in news]
        for faults in tried:
            yield from min(faults, key=len)

    def _form(self, before: Node, after: Node, where: str, sent: bool) -> Iterator[str]:
        sender, receiver = (before, after) if sent else (after, before)
        types = sender.get("type"), receiver.get("type")
        if types[1] not in (None, types[0]) and types != ("integer", "number"):
            yield f"{where} has changed its type"
            return
        if _values(receiver) and not set() < _values(sender) <= _values(receiver):
            yield f"{where} has other values"
        if sent and _is_narrower(before, after):
            yield f"{where} takes a narrower range"
        for name in sorted(set(receiver.get("required", ())) - set(sender.get("required", ()))):
            yield f"{where}.{name} is {'now required' if sent else 'no longer promised'}"
        for name, schema in before.get("properties", {}).items():
            if name in after.get("properties", {}):
                yield from self._schema(schema, after["properties"][name], f"{where}.{name}", sent)
            else:
                yield f"{where}.{name} is gone"
        for key in ("items", "additionalProperties"):
            if isinstance(before.get(key), dict) and isinstance(after.get(key), dict):
                yield from self._schema(before[key], after[key], f"{where}[]", sent)


def _parameters(operation: Node) -> Node:
    """An operation's parameters, as the schema of one object."""
    parameters = operation.get("parameters", ())
    return {
        "properties": {p["name"]: p["schema"] for p in parameters},
        "required": [p["name"] for p in parameters if p["required"]],
    }


def _resolve(document: Node, node: Node) -> Node:
    if "$ref" not in node:
        return node
    section, name = node["$ref"].split("/")[-2:]
    return document["components"][section][name]


def _forms(document: Node, schema: Node) -> list[Node]:
    schema = _resolve(document, schema)
    choices = schema.get("anyOf") or schema.get("oneOf")
    return (
        [form for choice in choices for form in _forms(document, choice)] if choices else [schema]
    )


def _values(schema: Node) -> set[Any]:
    return {schema["const"]} if "const" in schema else set(schema.get("enum", ()))


def _is_narrower(before: Node, after: Node) -> bool:
    infinity = float("inf")
    return (
        any(after.get(key, infinity) < before.get(key, infinity) for key in _UPPER_BOUNDS)
        or any(after.get(key, -infinity) > before.get(key, -infinity) for key in _LOWER_BOUNDS)
        or after.get("pattern") not in (None, before.get("pattern"))
    )
