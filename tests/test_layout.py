"""The rules that keep the packages apart. import-linter checks that imports point down."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import sagekin

SOURCE = Path(sagekin.__file__).parent
FILES = {path.relative_to(SOURCE): path.read_text() for path in SOURCE.rglob("*.py")}


def test_no_files_import_each_other_in_a_circle():
    graph = grimp.build_graph("sagekin", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(FILES)


def test_only_the_package_that_owns_a_table_names_it_in_sql(agent):
    with agent.record.reading() as db:
        tables = [
            name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type='table'")
        ]
    for table in tables:
        named = re.compile(rf"\b(?:FROM|JOIN|INTO|UPDATE|TABLE|IN) {table}\b")
        assert len({path.parts[0] for path, text in FILES.items() if named.search(text)}) == 1, (
            table
        )


def test_every_public_name_of_the_agent_is_documented():
    public = {name: member for name, member in vars(sagekin.Agent).items() if name[0] != "_"}
    assert sagekin.Agent.__bases__ == (object,)
    assert [name for name, member in public.items() if not member.__doc__] == []


def test_the_docs_and_the_packages_name_only_files_that_exist():
    docstrings = {
        str(path): ast.get_docstring(ast.parse(text)) or ""
        for path, text in FILES.items()
        if path.name in {"__init__.py", "loop.py"}
    }
    pages = Path(__file__).parents[1].glob("docs/*.md")
    texts = docstrings | {page.name: page.read_text() for page in pages}
    known = [f"/src/sagekin/{path}" for path in FILES]
    for where, text in texts.items():
        for name in re.findall(r"`((?!tests/|benchmarks/)[\w/]+\.py)`", text):
            if where.endswith(".py") or "/" in name:
                assert any(each.endswith(f"/{name}") for each in known), (where, name)
