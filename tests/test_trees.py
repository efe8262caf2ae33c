"""Nested arguments and results."""

import collections
import dataclasses
from typing import NamedTuple

import numpy as np

import tensure as ts
import tensure.numpy as tnp
from checks import (
    agree,
    counted,
    f32,
    fails,
    normal,
    same,
)


class Point(NamedTuple):
    x: object
    y: object


@dataclasses.dataclass(frozen=True, slots=True)
class Layer:
    weight: object
    bias: object = None


@dataclasses.dataclass
class Scaled:
    value: object

    def __post_init__(self):
        self.value = 10 * self.value


def mixed():
    ordered = collections.OrderedDict(z=normal(1), a=normal(2))
    grouped = collections.defaultdict(list, k=[normal(3)])
    return {
        "b": [Point(normal(2), (f32(1),)), None, ()],
        "a": Layer(normal(2, 2)),
        3: (ordered, grouped),
    }


def test_every_container_goes_through_every_transform():
    tree, twice = mixed(), lambda tree: ts.tree.map(lambda x: x + x, tree)
    agree(ts.jit(twice)(tree), twice(tree))
    agree(ts.checkpoint(twice)(tree), twice(tree))
    agree(ts.cond(True, twice, lambda tree: tree, tree), twice(tree))
    agree(ts.fori_loop(0, 2, lambda _, tree: twice(tree), tree), twice(twice(tree)))
    agree(
        ts.grad(lambda tree: sum(tnp.sum(x * x) for x in ts.tree.leaves(tree)))(tree), twice(tree)
    )
    stacked = ts.tree.map(lambda x: np.stack([x, -x]), tree)
    agree(ts.vmap(twice)(stacked), twice(stacked))


def test_containers_keep_their_classes():
    result = ts.jit(lambda tree: tree)(mixed())
    assert type(result["b"][0]) is Point and result["a"].bias is None
    assert list(result[3][0]) == ["z", "a"] and result[3][1].default_factory is list


def test_a_dataclass_is_not_constructed_twice():
    same(ts.jit(lambda scaled: scaled)(Scaled(1.0)).value, 10)


def test_a_dataclass_field_can_be_static():
    @dataclasses.dataclass
    class Network:
        weight: object
        activation: str = dataclasses.field(metadata={"static": True})

    slope = ts.jit(ts.grad(lambda net: getattr(tnp, net.activation)(net.weight)))
    assert [slope(Network(0.0, name)) for name in ("sin", "cos")] == [
        Network(1, "sin"),
        Network(0, "cos"),
    ]


def test_dicts_are_visited_in_the_order_of_their_keys():
    assert ts.tree.leaves({"b": 1, "a": (2, None, [3])}) == [2, 3, 1]
    f, traces = counted(lambda d: d["a"] - d["b"])
    f = ts.jit(f)
    assert (f({"a": 5.0, "b": 1.0}), f({"b": 5.0, "a": 1.0}), len(traces)) == (4, -4, 1)


def test_structures_compare_and_hash_by_shape():
    shapes = [
        (1,),
        [1],
        Point(1, 2),
        (1, 2),
        {"a": 1},
        {"b": 1},
        {1: 1},
        {True: 1},
        None,
        1,
        Layer(1),
    ]
    assert len({ts.tree.structure(shape) for shape in shapes + shapes}) == len(shapes)
    assert repr(ts.tree.structure({"a": [1, None]})) == "{'a': [*, None]}"


def test_flatten_and_unflatten_are_inverses():
    leaves, structure = ts.tree.flatten(mixed())
    assert structure.num_leaves == len(leaves) == 6
    agree(ts.tree.map(np.asarray, ts.tree.unflatten(structure, leaves)), mixed())
    with fails("INVALID_ARGUMENT"):
        ts.tree.unflatten(structure, leaves[1:])


def test_map_takes_the_first_tree_as_a_prefix():
    assert ts.tree.map(lambda a, b: [a, *b], {"k": 1}, {"k": [2, 3]}) == {"k": [1, 2, 3]}
    assert ts.tree.map(len, [(1, 2), (3,)], is_leaf=lambda x: type(x) is tuple) == [2, 1]
    with fails("INVALID_ARGUMENT", "does not match"):
        ts.tree.map(max, {"k": 1}, {"other": 1})


def test_a_container_that_holds_itself_is_refused():
    loop = []
    loop.append(loop)
    with fails("LIMIT"):
        ts.jit(lambda x: x)(loop)
