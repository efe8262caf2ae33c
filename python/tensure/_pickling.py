"""How transformed functions pickle: by name if a module has them under it, else by their recipe."""

import copyreg
import functools
import inspect
import sys
import types
from collections.abc import Callable
from typing import Any, TypeVar, cast

from tensure._calls import Function, name_of, wraps
from tensure._native import Spec, Structure, flatten

Reduction = str | tuple[Any, ...]
T = TypeVar("T", bound=Function)


def _spec(text: str) -> Spec:
    return Spec(text)


def _structure(tree: Any) -> Structure:
    return flatten(tree)[1]


copyreg.pickle(Spec, lambda spec: (_spec, (str(spec),)))
copyreg.pickle(Structure, lambda each: (_structure, (each.unflatten(range(each.num_leaves)),)))


def _named(module: str | None, name: str) -> Any:
    found: Any = sys.modules.get(module or "")
    for part in name.split("."):
        found = getattr(found, part, None)
    return found


def reduction(function: Any, protocol: Any, make: Function, *arguments: Any) -> Reduction:
    """What pickles `function`, which `make(*arguments)` would make again."""
    name = getattr(function, "__qualname__", "")
    if _named(function.__module__, name) is not function:
        return make, arguments
    if function.__module__ != "__main__" or protocol < 4:
        return name
    expose(function)
    return _own_or_made, (name, make, arguments)


def expose(function: Any) -> None:
    """Gives the plain functions under a decorated one of the main script names that lead to them.

    Another machine has no such script, so cloudpickle must reach their code; while `pickle`, which
    can only name them, would find the decorated function under their old names.
    """
    name = function.__qualname__
    own, inner = name, function
    while (inner := getattr(inner, "__wrapped__", None)) is not None:
        name += ".__wrapped__"
        if inspect.isfunction(inner) and inner.__qualname__ == own:
            inner.__qualname__ = name


def _own_or_made(name: str, make: Function, arguments: tuple[Any, ...]) -> Any:
    """This process's function of that name if it is the same one, so that its traces are reused."""
    own, made = _named("__main__", name), make(*arguments)
    if callable(own) and inspect.unwrap(own) is inspect.unwrap(made):
        return own
    made.__qualname__ = name
    return made


class Transformed:
    """The function that a transform gives. Unlike a closure, it remembers how it was made."""

    def __init__(self, call: Function, recipe: tuple[Any, ...]) -> None:
        wraps(recipe[1])(self)
        self._call, self._recipe = call, recipe

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return self._call(*args, **keywords)

    def __get__(self, instance: object, owner: type | None = None) -> Function:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce_ex__(self, protocol: Any) -> Reduction:
        return reduction(self, protocol, _transform, *self._recipe)

    def __repr__(self) -> str:
        transform, f, _ = self._recipe
        return f"{transform.__name__}({name_of(f)})"


def _transform(transform: Function, f: Function, settings: dict[str, Any]) -> Any:
    return transform(f, **settings)


def pickled_by_recipe(transform: T) -> T:
    """Makes the results of `transform(f, …)` pickle whenever `f` and the other arguments do."""
    names = list(inspect.signature(transform).parameters)

    @functools.wraps(transform)
    def remembering(*args: Any, **keywords: Any) -> Callable[..., Any]:
        call, settings = (
            transform(*args, **keywords),
            dict(zip(names, args, strict=False)) | keywords,
        )
        return Transformed(call, (remembering, settings.pop("f"), settings))

    return cast(T, remembering)
