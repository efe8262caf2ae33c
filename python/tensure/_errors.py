"""Failures. Each is an `Error`, and also the built-in exception that fits its code."""

from importlib.util import find_spec
from typing import Any, ClassVar

from tensure import _native

Place = tuple[str, int, int]


class Error(Exception):
    """A named failure, located in the user's own source where there is one."""

    __module__ = "tensure"

    code: ClassVar[str] = "INTERNAL"

    def __init__(self, message: str, help: str | None = None, place: Place | None = None) -> None:
        super().__init__(message, help, place)
        self.message = message
        self.help = help
        self.file: str | None = place[0] if place else None
        self.line: int | None = place[1] if place else None
        self.column: int | None = (place[2] or None) if place else None

    def __str__(self) -> str:
        lines = [f"{self.code}: {self.message}"]
        if self.file is not None:
            parts = (self.file, self.line, self.column)
            lines.append("at " + ":".join(str(part) for part in parts if part is not None))
        if self.help is not None:
            lines.append(f"help: {self.help}")
        return "\n  ".join(lines)

    def __reduce__(self) -> tuple[Any, ...]:
        return create, (self.code, *self.args), self.__dict__


_BUILT_INS: dict[str, tuple[type[Exception], ...]] = {
    "SYNTAX": (ValueError,),
    "BAD_FILE": (ValueError,),
    "LIMIT": (ValueError,),
    "UNSUPPORTED": (TypeError, NotImplementedError),
    "INVALID_ARGUMENT": (ValueError, TypeError),
    "DTYPE": (TypeError,),
    "SHAPE_MISMATCH": (ValueError,),
    "SHAPE_UNPROVEN": (ValueError,),
    "REQUIRES_VIOLATED": (ValueError,),
    "INDEX_OUT_OF_RANGE": (IndexError,),
    "NOT_FINITE": (FloatingPointError, ValueError),
    "NOT_DIFFERENTIABLE": (TypeError, ValueError),
    "NOT_SCALAR": (TypeError, ValueError),
    "NOT_FUSIBLE": (ValueError,),
    "NOT_SPECIALIZABLE": (TypeError,),
    "LEAKED_TRACER": (ValueError,),
    "READ_ONLY": (ValueError,),
    "TAPE_CONSUMED": (ValueError,),
    "ALIASED": (ValueError,),
    "CERTIFICATE_REJECTED": (ValueError,),
    "INTERNAL": (RuntimeError,),
}

_CLASSES: dict[str, type[Error]] = {
    code: type("Error", (Error, *bases), {"code": code, "__module__": "tensure"})
    for code, bases in _BUILT_INS.items()
}


def create(code: str, message: str, help: str | None, place: Place | None) -> Error:
    return _CLASSES[code](message, help, place)


def fail(code: str, message: str, help: str | None = None) -> Error:
    """The error to raise, located at the line of the user's source that is running."""
    return create(code, message, help, _native.place())


def require_package(name: str, requirement: str) -> None:
    """Fails unless an optional package is there to import. pip installs it as `requirement`."""
    if find_spec(name) is None:
        message = f"the package {name} is not installed"
        raise fail("UNSUPPORTED", message, f"pip install {requirement}")
