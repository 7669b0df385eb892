"""Print the oldest release that each distribution allows of each requirement, as a constraints file for pip."""

import re
import tomllib
from pathlib import Path

PACKAGES = Path(__file__).parent.parent / "packages"


def requirements(pyproject: Path) -> list[str]:
    declared = tomllib.loads(pyproject.read_text(encoding="utf-8"))
    project = declared["project"]
    extras = (each for extra in project.get("optional-dependencies", {}).values() for each in extra)
    return [*declared["build-system"]["requires"], *project["dependencies"], *extras]


def main() -> None:
    bounds: dict[str, tuple[int, ...]] = {}
    for pyproject in PACKAGES.glob("*/pyproject.toml"):
        for requirement in requirements(pyproject):
            if not (found := re.match(r"([\w.-]+)(?:\[.*\])?>=([\d.]+)", requirement)):
                raise SystemExit(f"{pyproject} gives no lower bound for {requirement}")
            bound = tuple(map(int, found[2].split(".")))
            bounds[found[1]] = min(bound, bounds.get(found[1], bound))
    for name, bound in sorted(bounds.items()):
        if not (PACKAGES / name).is_dir():
            print(f"{name}=={'.'.join(map(str, bound))}")


if __name__ == "__main__":
    main()
