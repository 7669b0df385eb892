"""Prints the table of ops at the end of docs/onnx.md, or with --update puts it there."""

import sys
from pathlib import Path

import onnx

from ts_onnx.exporting import translation as exporting
from ts_onnx.importing import translation as importing
from ts_onnx.importing.converters import CONVERTERS

PAGE = Path(__file__).parent.parent / "docs" / "onnx.md"
MICROSOFT = "com.microsoft"
MARK = "<!-- scripts/make_onnx_table.py --update writes the rest of this page. -->\n"


def table() -> str:
    schemas = {schema.name: schema for schema in onnx.defs.get_all_schemas() if not schema.domain}
    from_bodies = {name for name, schema in schemas.items() if importing.has_body(schema)} - set(CONVERTERS)
    rows = {
        "Loaded": set(CONVERTERS) & set(schemas),
        "Loaded through ONNX's function bodies": from_bodies,
        f"Loaded from `{MICROSOFT}`": [name.split(".")[-1] for name in CONVERTERS if name.startswith(MICROSOFT)],
        "Refused": set(schemas) - set(CONVERTERS) - from_bodies,
        "Exported, by their types here": [name for name in (*exporting.WRITERS, "If", "While") if "Onnx" not in name],
    }
    lines = [f"| {title} ({len(names)}) | {', '.join(sorted(names))} |" for title, names in rows.items()]
    return "\n".join(["", "| | Ops |", "|---|---|", *lines, ""])


if __name__ == "__main__":
    if sys.argv[1:] == ["--update"]:
        PAGE.write_text(PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK + table(), encoding="utf-8")
    else:
        print(table(), end="")
