"""A hash of the code that a function runs, read without importing it.

It covers the function and the definitions that it uses, so an edit to a neighbour, or to a comment, remakes
nothing. Imports are followed within the function's package, the config folders and samemodel.
"""

import ast
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path

from samemodel.store.spec import digest

_ANY = "*"  # as a name to look up, the whole module; as one that is defined, code that runs on import
Use = tuple[str, str]  # a module, and a name in it


def source_digest(target: str, folders: Sequence[str] = ()) -> str | None:
    """None if there is no such MODULE.NAME. Raises SyntaxError."""
    module, _, name = target.rpartition(".")
    installed = {"samemodel", target.partition(".")[0]}

    @cache
    def definitions(module: str) -> dict[str, list[tuple[str, set[Use]]]]:
        file = _find(module, folders, module.partition(".")[0] in installed)
        return _read(module, file.read_bytes(), file) if file else {}

    if name not in definitions(module):
        return None
    code, seen, waiting = set(), set(), {(module, name)}
    while waiting:
        seen.add(use := waiting.pop())
        module, name = use
        defined = definitions(module)
        for used in defined if name == _ANY else {name, _ANY} & defined.keys():
            for text, uses in defined[used]:
                code.add((module, text))
                waiting |= uses - seen
    return digest(sorted(code))


def _find(module: str, folders: Sequence[str], may_be_installed: bool) -> Path | None:
    package, *rest = module.split(".")
    roots = [Path(folder, package) for folder in folders]
    if may_be_installed and package.isidentifier() and (found := find_spec(package)):
        roots += map(Path, found.submodule_search_locations or [str(found.origin).removesuffix(".py")])
    stems = [root.joinpath(*rest) for root in roots]
    files = (file for stem in stems for file in (stem / "__init__.py", Path(f"{stem}.py")))
    return next(filter(Path.is_file, files), None)


@cache
def _read(module: str, source: bytes, file: Path) -> dict[str, list[tuple[str, set[Use]]]]:
    """For each top-level name, the statements that define it, each with what it uses."""
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    defined: dict[str, list[tuple[str, set[Use]]]] = {}
    for statement in ast.parse(source, file).body:
        nodes = list(ast.walk(statement))
        imports = [binding for node in nodes for binding in _imports(node, package)]
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for name, uses in imports:
                defined.setdefault(name, []).append((f"{name} = {sorted(uses)}", uses))
            continue
        uses = {(module, node.id) for node in nodes if isinstance(node, ast.Name)}
        entry = ast.unparse(statement), uses.union(*(imported for _, imported in imports))
        for name in _names(statement):
            defined.setdefault(name, []).append(entry)
    return defined


def _names(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
        case ast.Assign(targets=[ast.Name(id=name)]):
            return [name]
        case ast.Expr(value=ast.Constant()):  # a docstring
            return []
    nodes = list(ast.walk(statement))
    assigned = [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    return [_ANY, *assigned, *(node.name for node in nodes if isinstance(node, ast.FunctionDef))]


def _imports(node: ast.AST, package: str) -> Iterator[tuple[str, set[Use]]]:
    """Each name that an import binds, with what it may stand for: a definition, or a whole module."""
    if isinstance(node, ast.Import):
        for alias in node.names:
            yield alias.asname or alias.name.partition(".")[0], {(alias.name, _ANY)}
    elif isinstance(node, ast.ImportFrom) and (package or not node.level):
        module = resolve_name("." * node.level + (node.module or ""), package)
        for alias in node.names:
            yield alias.asname or alias.name, {(module, alias.name), (f"{module}.{alias.name}", _ANY)}
