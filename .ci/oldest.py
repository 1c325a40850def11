"""Print the run-time dependencies, pinned to their lower bounds."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
for requirement in project["dependencies"]:
    # The shell would take the "<" of an upper bound for a redirection.
    lower_bound = requirement.split(",")[0]
    print(lower_bound.replace(">=", "=="))
