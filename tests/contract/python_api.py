"""The exports, and all that a program reaches from them, named by the way there.

`Agent.procedures()[].procedure` is that attribute of an item of what the method returns. Attributes
are followed on a living object where there is one, and all else by its annotation.
"""

import ast
import inspect
import sys
import typing
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from datetime import timedelta
from functools import cache, cached_property
from types import UnionType

import sagekin

EXPORTS = {name: getattr(sagekin, name) for name in sorted(sagekin.__all__)}
SPECIAL = {"__enter__", "__exit__", "__iter__", "__len__", "__getitem__"}
ATTRIBUTES = property | cached_property


def agent():
    with sagekin.Agent.open(carrier=sagekin.ScriptedCarrier("")) as living:
        yield from export("Agent", living)


def exports():
    yield "sagekin", [*EXPORTS, *{"__version__"}.intersection(vars(sagekin))]
    with sagekin.Agent.open(carrier=sagekin.ScriptedCarrier("")) as agent:
        living = {"Life": sagekin.Life(agent), "Raising": sagekin.Raising(agent)}
        living |= {"ScriptedCarrier": agent.carrier}
        living |= {"VerificationError": sagekin.VerificationError("")}
        for name in sorted(EXPORTS.keys() - {"Agent"}):
            yield from export(name, living.get(name))


def export(name, living):
    kind = EXPORTS[name]
    bases = [each for each in kind.__mro__[1:] if each in (*EXPORTS.values(), Exception)]
    if bases:
        yield f"{name} is a", [each.__name__ for each in bases]
    if inspect.isfunction(kind.__init__) and not is_protocol(kind):
        yield f"{name}() takes", parameters(inspect.signature(kind).parameters.values())
    if is_dataclass(kind):
        yield f"{name} fields", [each.name for each in fields(kind)]
    yield from members(name, kind, living, ())


def members(path, kind, living, above):
    held = [each.name for each in fields(kind)] if is_dataclass(kind) else []
    names = {*dir(kind if living is None else living), *held}
    names -= {name for base in (Exception, tuple) if issubclass(kind, base) for name in dir(base)}
    names = sorted(name for name in names if name in SPECIAL or not name.startswith("_"))
    # Plugins implement an exported protocol, so all that it has is required of them.
    yield path, [name + "!" * (is_protocol(kind) and not above) for name in names]
    for name in (name for name in names if name not in SPECIAL):
        here, inner = f"{path}.{name}", (*above, kind)
        declared = inspect.getattr_static(kind, name, None)
        value = getattr(kind if living is None else living, name, None)
        if name in held:
            owner = next(each for each in kind.__mro__ if name in inspect.get_annotations(each))
            yield from hinted(here, hints(owner)[name], inner)
        elif is_ours(type(value)) and type(value) not in EXPORTS.values():
            yield from members(here, type(value), None if is_dataclass(value) else value, inner)
        elif isinstance(declared, ATTRIBUTES):
            getter = declared.fget if isinstance(declared, property) else declared.func
            yield from hinted(here, hints(getter).get("return"), inner)
        elif inspect.isroutine(value) and (declared or inspect.ismethod(value)):
            taken = list(inspect.signature(value).parameters.values())
            unbound = living is None and inspect.isfunction(declared)
            on_class = isinstance(declared, staticmethod | classmethod)
            if on_class:
                yield f"{here} is a", [type(declared).__name__]
            yield f"{here}() takes", parameters(taken[unbound:])
            yield from hinted(f"{here}()", hints(value).get("return"), inner)
        elif isinstance(declared, str | int):
            yield here, [repr(value)]


def hinted(path, hint, above):
    origin, inside = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, UnionType):
        for each in inside:
            yield from hinted(path, each, above)
    elif origin is tuple and ... not in inside:
        for at, each in enumerate(inside):
            yield from hinted(f"{path}[{at}]", each, above)
    elif origin is typing.Literal:
        yield f"{path} is one of", map(repr, inside)
    elif inspect.isclass(origin) and origin not in (Callable, type):
        is_mapping = issubclass(origin, Mapping)
        yield from hinted(path + ("{}" if is_mapping else "[]"), inside[is_mapping], above)
    elif exported := [name for name, kind in EXPORTS.items() if kind is hint]:
        yield f"{path} is a", exported
    elif is_ours(hint) and hint not in above:
        yield from members(path, hint, None, above)


def parameters(taken):
    """A number is the place of one that may be given by position."""
    items = []
    for at, each in enumerate(taken, 1):
        spelt = {
            each.POSITIONAL_ONLY: f"{at}",
            each.POSITIONAL_OR_KEYWORD: f"{at} {each.name}",
            each.KEYWORD_ONLY: each.name,
        }
        if each.kind not in spelt:
            items.append("*" if each.kind == each.VAR_POSITIONAL else "**")
        else:
            required = each.default is each.empty
            items.append(spelt[each.kind] + ("!" if required else f"={shown(each.default)}"))
    return items


def shown(default):
    if isinstance(default, str | float | int | tuple | timedelta | None):
        return repr(default)
    return "<function>" if callable(default) else "<object>"


def is_ours(kind):
    return inspect.isclass(kind) and kind.__module__.partition(".")[0] == "sagekin"


def is_protocol(kind):
    return typing.Protocol in kind.__bases__


def hints(thing):
    thing = inspect.unwrap(thing)
    modules = [each.__module__ for each in getattr(thing, "__mro__", [thing])[::-1]]
    names = {name: it for module in modules for name, it in namespace(module).items()}
    return typing.get_type_hints(thing, names, dict(names))


@cache
def namespace(module):
    """With the names that it imports only for the type checker."""
    names = dict(vars(sys.modules[module]))
    if "TYPE_CHECKING" in names and module.startswith("sagekin"):
        for node in ast.parse(inspect.getsource(sys.modules[module])).body:
            if isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test):
                exec(ast.unparse(node.body), names)
    return names
