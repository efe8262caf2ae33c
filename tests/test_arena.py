"""The arena scores what players build, and a law that is won becomes a move."""

import json

import numpy as np
import pytest

import outside
import tensure as ts
from discovery import tensure, write
from tensure.arena import Board

M = ts.spec("f32[48, 40]")
SQUARE = "(mul (abs x) (abs x))"


@pytest.fixture
def programs(tmp_path):
    return write(
        tmp_path / "corpus",
        square=ts.trace(lambda x: abs(x) * abs(x), M),
        product=ts.trace(lambda x: np.exp(x).prod(0), M),
        cut=ts.trace(lambda x: np.tanh(x)[:4], M),
    )


def play(board, goal, *moves):
    """Plays `(kind, op, *terms)` in turn, each term by its text, and submits the last new one."""
    _, info = board.reset(options={"goal": goal})
    for kind, op, *terms in moves:
        texts = [term["text"] for term in info["terms"]]
        move = {"move": kind, "op": op, "terms": [texts.index(term) for term in terms]}
        assert move in info["moves"]
        _, reward, terminated, truncated, info = board.step(move)
        assert (reward, terminated, truncated) == (0, False, False)
    _, reward, terminated, _, info = board.step({"move": "submit", "term": len(info["terms"]) - 1})
    assert terminated and info["moves"] == []
    return reward, info["verdict"]


def test_lifts_folds_and_compositions_write_laws(programs, tmp_path):
    board = Board(programs, without="slice-unary")
    games = [
        (SQUARE, ("lift", "mul", "x", "x")),
        ("(prod (exp x))", ("fold", "sum", "x"), ("lift", "exp", "(sum x)")),
        ("(slice (tanh x))", ("compose", "slice", "x"), ("lift", "tanh", "(slice x)")),
    ]
    rewards, verdicts = zip(*(play(board, *game) for game in games), strict=True)
    assert all(1 < reward < 2 for reward in rewards)
    assert [each["law"]["arithmetic"] for each in verdicts] == ["exact", "real", "exact"]

    (tmp_path / "won.laws").write_text(board.law_file())
    found = ts.load(programs / "square.tsr").optimize(laws=[tmp_path / "won.laws"])
    assert list(found.laws) == [verdicts[0]["law"]["name"]]


def test_an_admitted_law_is_a_move_in_the_next_episode(programs):
    board = Board(programs)

    def laws():
        _, info = board.reset(options={"goal": SQUARE})
        return [move["op"] for move in info["moves"] if move["move"] == "law"]

    assert laws() == []
    first, verdict = play(board, SQUARE, ("lift", "mul", "x", "x"))
    assert laws() == [verdict["law"]["name"]]
    again, verdict = play(board, SQUARE, ("law", laws()[0], SQUARE))
    assert again == pytest.approx(first - 1) and verdict["fell"]["stage"] == "derivability"


def test_a_false_claim_costs_a_point_and_an_illegal_move_nothing(programs):
    board = Board(programs)
    reward, verdict = play(board, SQUARE, ("lift", "add", "x", "x"))
    assert reward == -1 and verdict["fell"]["witness"] and "(law " not in board.law_file()
    with pytest.raises(ts.Error, match="the episode is over"):
        board.step(0)

    board.reset(options={"goal": SQUARE})
    before = board.observe()
    for move in [
        {"move": "lift", "op": "sum", "terms": [0]},
        {"move": "lift", "op": "add", "terms": [0]},
        {"move": "lift", "op": "neg", "terms": [99]},
        {"move": "compose", "op": "slice", "terms": [0]},
        {"move": "law", "op": "involution", "terms": [0]},
        {"move": "jump"},
        -1,
        "pass",
    ]:
        with pytest.raises(ts.Error) as refusal:
            board.step(move)
        assert refusal.value.code == "INVALID_ARGUMENT"
    assert board.observe() == before

    ends = [board.step({"move": "lift", "op": "sin", "terms": [0]})[3] for _ in range(6)]
    assert ends == [False] * 5 + [True]


def test_the_board_passes_for_a_gymnasium_environment(programs):
    outside.package("gymnasium")
    from gymnasium.utils.env_checker import check_env

    check_env(Board(programs).to_gymnasium(), skip_render_check=True)


def test_an_agent_needs_only_the_arrays(programs):
    board = Board(programs)
    observation, info = board.reset(seed=1)
    assert observation["action_mask"].sum() == len(info["moves"])
    action = board.action_space.sample(
        observation["action_mask"] * (observation["moves"][:, 0] == 2)
    )
    move, (_, op, *terms) = info["moves"][action], observation["moves"][action]
    assert (board.ops[op], [term for term in terms if term >= 0]) == (move["op"], move["terms"])
    assert board.step(action)[0]["terms"][:, 0].sum() == len(info["terms"]) + 1


def test_the_greedy_player_beats_the_random_one(programs, tmp_path):
    def lines(*words, **keywords):
        done = tensure("arena", programs, "--json", *words, **keywords)
        return [json.loads(line) for line in done.stdout.splitlines()]

    greedy = lines("--emit", tmp_path / "won.laws")
    random = lines("--player", "random", "--seed", 1)
    assert random == lines("--player", "random", "--seed", 1)
    assert greedy[-1]["admitted"] >= 1 and greedy[-1]["score"] > random[-1]["score"]
    assert f"{SQUARE} => (mul x x)" in (tmp_path / "won.laws").read_text()

    # A player on standard input replays the greedy one's game.
    moves = "".join(json.dumps(move) + "\n" for line in greedy[:-1] for move in line["moves"])
    assert lines("--player", "stdin", input=moves)[-1] == greedy[-1]
