"""The arena's board, in the shape of a Gymnasium environment. Gymnasium itself is not needed."""

import json
import operator
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tensure import _discover, _native
from tensure._errors import fail, require_package
from tensure._options import Paths

__all__ = ["Board"]

_Observation = dict[str, NDArray[Any]]
_KINDS = "pass", "submit", "lift", "fold", "compose", "law"
_TERMS, _MOVES = _native.Arena.LIMITS
_MOST_ID = 2**15 - 1


class _Box(NamedTuple):
    low: float
    high: float
    shape: tuple[int, ...]
    dtype: type[Any]


class _Actions:
    """Like `gymnasium.spaces.Discrete`."""

    n = _MOVES

    def __init__(self) -> None:
        self.seed()

    def seed(self, seed: int | None = None) -> None:
        self._random = np.random.default_rng(seed)

    def contains(self, action: Any) -> bool:
        return isinstance(action, int | np.integer) and bool(0 <= action < self.n)

    __contains__ = contains

    def sample(self, mask: NDArray[Any] | None = None) -> int:
        allowed = np.arange(self.n) if mask is None else np.flatnonzero(mask)
        return int(self._random.choice(allowed)) if allowed.size else 0


class Board:
    """A game on a corpus of programs: build a term that equals a pattern of it, and costs less.

    `corpus` and the options are those of `tensure arena`. A law that the gauntlet admits is a legal
    move in every later episode on this board.
    """

    def __init__(
        self,
        corpus: Paths,
        *,
        without: str | Iterable[str] = (),
        laws: Paths = (),
        math: str = "real",
        sizes: Mapping[str, int] | None = None,
    ) -> None:
        self._arena = _native.Arena(_discover.ground(corpus, sizes, laws, without, math))
        self.goals: list[str] = self._arena.goals()
        self.ops: list[str] = []
        """The ops and laws that moves have named so far. An observation gives their positions."""
        self.np_random = np.random.default_rng()
        self.action_space = _Actions()
        self.observation_space = {
            "terms": _Box(-1, 1, (_TERMS, 4), np.float32),
            "moves": _Box(-1, _MOST_ID, (_MOVES, 5), np.int16),
            "action_mask": _Box(0, 1, (_MOVES,), np.int8),
        }
        self._moves: list[dict[str, Any]] = self.observe()["moves"]

    def observe(self) -> dict[str, Any]:
        """The goal, the terms on the table and the legal moves, as data."""
        seen: dict[str, Any] = json.loads(self._arena.observe())
        return seen

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[_Observation, dict[str, Any]]:
        """Starts an episode on a random goal, or on `options["goal"]`: its text or its position."""
        if seed is not None:
            self.np_random = np.random.default_rng(seed)
        goal = (options or {}).get("goal")
        if goal is None:
            goal = self.np_random.integers(len(self.goals))
        elif goal not in self.goals and goal not in range(len(self.goals)):
            raise fail("INVALID_ARGUMENT", f"there is no goal {goal!r}", "see `board.goals`")
        self._arena.reset(self.goals.index(goal) if isinstance(goal, str) else int(goal))
        return self._look()

    def step(
        self, action: int | Mapping[str, Any]
    ) -> tuple[_Observation, float, bool, bool, dict[str, Any]]:
        """Plays a move, or the listed move at this position. A position past the list passes."""
        if not isinstance(action, Mapping):
            if action not in self.action_space:
                raise fail(
                    "INVALID_ARGUMENT",
                    f"{action!r} is no action",
                    f"give a move, or an int below {_MOVES}",
                )
            action = self._moves[action] if action < len(self._moves) else {"move": "pass"}
        step = json.loads(self._arena.step(json.dumps(dict(action), default=operator.index)))
        observation, info = self._look()
        info["verdict"] = step["verdict"]
        return observation, step["reward"], step["terminated"], step["truncated"], info

    def greedy(self) -> dict[str, Any]:
        """The move that the greedy player would make."""
        move: dict[str, Any] = json.loads(self._arena.greedy())
        return move

    def law_file(self) -> str:
        """The laws that were admitted on this board, as the text of a law file."""
        return self._arena.law_file()

    def close(self) -> None:
        """Does nothing: a board holds only memory."""

    def to_gymnasium(self) -> Any:
        """This board as a `gymnasium.Env`, for tools that ask for that class."""
        require_package("gymnasium", "gymnasium")
        import gymnasium

        board, spaces = self, gymnasium.spaces

        class Arena(gymnasium.Env[Any, Any]):
            action_space = spaces.Discrete(_MOVES)
            observation_space = spaces.Dict(
                {name: spaces.Box(*box) for name, box in board.observation_space.items()}
            )

            def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
                super().reset(seed=seed)
                return board.reset(seed=seed, options=options)

            def step(self, action: Any) -> Any:
                return board.step(action)

        return Arena()

    def _look(self) -> tuple[_Observation, dict[str, Any]]:
        info = self.observe()
        self._moves = list(info["moves"])
        arrays = {
            key: np.zeros(box.shape, box.dtype) for key, box in self.observation_space.items()
        }
        for row, term in zip(arrays["terms"], info["terms"], strict=False):
            row[:] = 1, term["fits"], term["agrees"], max(term["saving"], -1)
        arrays["moves"][:] = -1
        for row, move in zip(arrays["moves"], self._moves, strict=False):
            if "op" in move and move["op"] not in self.ops:
                self.ops.append(move["op"])
            terms = [move["term"]] if "term" in move else move.get("terms", [])
            op = self.ops.index(move["op"]) if "op" in move else -1
            row[: 2 + len(terms)] = _KINDS.index(move["move"]), op, *terms
        arrays["action_mask"][: len(self._moves)] = 1
        return arrays, info
