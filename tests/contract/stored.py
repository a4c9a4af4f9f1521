"""What a home holds: kinds of event, files, the log's tables, and the tools that acts name."""

import inspect
import pkgutil
import sqlite3
from contextlib import closing
from importlib import import_module

import msgspec
from msgspec import inspect as types

import sagekin

LOG_TABLES = ("events", "nodes", "heads", "views", "migrations")
"""Every other table is derived, and is made again when its view's version changes."""


def kinds():
    """Each kind of event, with its class: of a base and a subclass, the one that has more."""
    found = {}
    for each in pkgutil.walk_packages(sagekin.__path__, "sagekin."):
        if each.name.endswith("__main__"):
            continue
        try:
            module = import_module(each.name)
        except ModuleNotFoundError as error:  # An extra that is not installed.
            if error.name.startswith("sagekin"):
                raise
            continue
        for kind in filter(inspect.isclass, list(vars(module).values())):
            if isinstance(name := getattr(kind, "KIND", None), str):
                if issubclass(kind, found.setdefault(name, kind)):
                    found[name] = kind
                assert issubclass(found[name], kind), f"Two classes are of kind {name}."
    return dict(sorted(found.items()))


def events():
    for name, kind in kinds().items():
        yield from shape(name, types.type_info(kind))


def shape(path, info):
    if hasattr(info, "fields"):
        tag = [f"{info.tag_field} {info.tag!r}!"] if getattr(info, "tag", None) else []
        yield path, [*tag, *map(field, info.fields)]
        for each in info.fields:
            yield from shape(f"{path}.{each.encode_name}", each.type)
    elif isinstance(info, types.LiteralType):
        yield f"{path} is one of", map(repr, info.values)
    else:
        for mark, each in within(info):
            tag = getattr(each, "tag", None)
            yield from shape(path + mark + (f"<{tag}>" if tag else ""), each)


def within(info):
    if isinstance(info, types.UnionType):
        return [("", each) for each in info.types]
    if isinstance(info, types.TupleType):
        return [(f"[{at}]", each) for at, each in enumerate(info.item_types)]
    if isinstance(info, types.DictType):
        return [("{}", info.value_type)]
    return [("[]", info.item_type)] if isinstance(info, types.CollectionType) else []


def spelt(info):
    """As JSON has it, so that a list may become a tuple."""
    inner = [spelt(each) for _, each in within(info)]
    if isinstance(info, types.UnionType):
        return "|".join(sorted(set(inner)))
    if inner:
        return ("{%s}" if isinstance(info, types.DictType) else "[%s]") % ",".join(inner)
    if isinstance(info, types.LiteralType):
        return type(info.values[0]).__name__
    return "object" if hasattr(info, "fields") else type(info).__name__.removesuffix("Type").lower()


def field(each):
    item = f"{each.encode_name} {spelt(each.type)}"
    if each.required:
        return f"{item}!"
    default = each.default_factory() if each.default is msgspec.NODEFAULT else each.default
    if hasattr(each.type, "fields"):
        return f"{item}=<object>"
    return f"{item}={msgspec.json.encode(default).decode()}"


def home():
    with sagekin.Agent.open() as agent:
        agent.vault.keep("KEY", "throwaway-secret-value", sagekin.Scope(("fetch",)))
        agent.law.enact("forbid", "read", "private")
        for spec in agent.tools.specs():
            required = spec.parameters.get("required", ())
            names = spec.parameters["properties"]
            yield f"tool {spec.name}", [name + "!" * (name in required) for name in names]
    yield "files", sorted(each.name for each in agent.home.iterdir() if each.suffix != ".lock")
    with closing(sqlite3.connect(agent.home / "record.db")) as db:
        yield "migrations", [name for (name,) in db.execute("SELECT name FROM migrations")]
        yield "views", sorted(name for (name,) in db.execute("SELECT name FROM views"))
        for table in LOG_TABLES:
            columns = db.execute(f"PRAGMA table_info({table})")
            yield f"table {table}", [f"{row[1]} {row[2]}" for row in columns]
