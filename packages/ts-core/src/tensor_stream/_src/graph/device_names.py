"""How the names in nested `tf.device` scopes combine."""

import re

_TASK = re.compile(r"(job|replica|task):[^/]*")
_KIND = re.compile(r"(?:device:)?(cpu|gpu)(?::(?:(\d+)|\*))?", re.IGNORECASE)


def merged(outer: str, inner: str) -> str:
    """The inner name, with the outer one's fields where it has none. CPUs and GPUs get TensorFlow's spelling."""
    fields = _fields(outer) | _fields(inner)
    parts = [fields[field] for field in ("job", "replica", "task") if field in fields]
    if kind := fields.get("kind"):
        parts.append(f"device:{kind}:{fields.get('index', '*')}")
    elif "own" in fields:
        parts.append(fields["own"])
    return "".join(f"/{part}" for part in parts)


def _fields(name: str) -> dict[str, str]:
    fields = {}
    for part in filter(None, name.split("/")):
        if task := _TASK.fullmatch(part):
            fields[task[1]] = part
        elif kind := _KIND.fullmatch(part):
            fields |= {"kind": kind[1].upper()} | ({"index": kind[2]} if kind[2] else {})
        else:
            fields |= {"kind": "", "own": part}
    return fields
