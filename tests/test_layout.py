import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import sksparse_dnn
from sksparse_dnn._table.columns import KINDS

PACKAGE = Path(sksparse_dnn.__file__).parent
#: Each part may import only those after it.
PARTS = [
    *("__init__", "export", "inspection", "metrics", "datasets"),
    *("_search", "_estimators", "_saving", "_explain", "_ensemble", "_rbm"),
    *("_fitting", "_table", "_core"),
    *("_threads", "_limits", "_sklearn", "_version"),
]
MIGRATIONS = ("format_", "migrat")
CORE_FOLDERS = ["training", "objectives", "equations"]


def imports(pattern):
    """Yield the parts of each module's name, and those of each name that it imports."""
    for path in PACKAGE.glob(pattern):
        module = path.relative_to(PACKAGE.parent).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((module, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                name = "." * node.level + (node.module or "")
                parent = resolve_name(name, ".".join(module[:-1])).split(".")
                yield from ((module, [*parent, alias.name]) for alias in node.names)


@pytest.mark.parametrize(
    "pattern, depth, order", [("**/*.py", 1, PARTS), ("_core/*/*.py", 2, CORE_FOLDERS)]
)
def test_imports_go_one_way(pattern, depth, order):
    pairs = {
        (module[depth], name[depth])
        for module, name in imports(pattern)
        if name[0] == PACKAGE.name and (depth == 1 or name[depth] in order)
    }
    assert pairs and not {(a, b) for a, b in pairs if order.index(a) > order.index(b)}


def test_only_the_columns_and_the_migration_know_the_kinds():
    kinds = {kind.__module__.split(".")[-1] for kind in KINDS}
    known = kinds | {kind.__name__ for kind in KINDS} | {"KINDS"}
    users = {
        ("/".join(module[1:]), name[3])
        for module, name in imports("**/*.py")
        if name[1:3] == ["_table", "columns"] and name[3] in known
        if module[1:3] != ("_table", "columns")
        if not (module[1] == "_saving" and module[2].startswith(MIGRATIONS))
    }
    # Plain numbers are the columns for which a table keeps no object.
    assert users == {("_table/table", "number")}


def test_the_core_needs_only_numpy_scipy_and_numba():
    names = [name for _, name in imports("_core/**/*.py")]
    assert {name[1] for name in names if name[0] == PACKAGE.name} == {"_core"}
    libraries = {name[0] for name in names} - sys.stdlib_module_names - {PACKAGE.name}
    assert libraries == {"numpy", "scipy", "numba", "llvmlite"}


def test_one_folder_imports_scikit_learns_private_names():
    users = {
        module[1]
        for module, name in imports("**/*.py")
        if name[0] == "sklearn" and any(p[0] == "_" or p == "callback" for p in name)
    }
    assert users == {"_sklearn"}


def test_importing_loads_no_optional_package():
    script = "import sys, sksparse_dnn; print({'matplotlib', 'dask'} & {*sys.modules})"
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True).strip()
        == "set()"
    )
