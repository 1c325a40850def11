import ast
import subprocess
import sys
from pathlib import Path

import sksparse_dnn

PACKAGE = Path(sksparse_dnn.__file__).parent


def imports(path):
    """Yield each import of a file as a dotted name, with its leading dots."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{'.' * node.level}{node.module}.{a.name}" for a in node.names)


def test_the_core_needs_only_numpy_and_scipy():
    names = {
        name for path in (PACKAGE / "_core").glob("*.py") for name in imports(path)
    }
    assert not [name for name in names if name.startswith("..")]
    assert {name.split(".")[0] for name in names} - sys.stdlib_module_names == {
        "",
        "numpy",
        "scipy",
    }


def test_one_module_imports_scikit_learns_private_names():
    users = {
        path.name
        for path in PACKAGE.rglob("*.py")
        for name in imports(path)
        if name.startswith("sklearn") and ("._" in name or ".callback" in name)
    }
    assert users == {"_sklearn.py"}


def test_importing_loads_no_optional_package():
    script = "import sys, sksparse_dnn; print({'matplotlib', 'dask'} & {*sys.modules})"
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True).strip()
        == "set()"
    )
