"""A real cluster of two worker processes, on loopback."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import outside
import tensure as ts
import tensure.numpy as tnp
from checks import agree, cli, fails, normal, same

distributed = outside.package("distributed")
dask = outside.package("dask")


@pytest.fixture(scope="module")
def client():
    loopback = "127.0.0.1"
    addresses = dict.fromkeys(["dashboard_address", "worker_dashboard_address"], f"{loopback}:0")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=2, processes=True, host=loopback, **addresses
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


PARAMS = {"w": normal(7, 3), "b": normal(3)}
SHARDS = [(normal(20, 7, seed=seed), normal(20, 3, seed=seed)) for seed in range(5)]


def gradient(log=None, trips=0):
    def loss(params, shard):
        if log:
            with open(log, "a") as file:
                print(os.getpid(), file=file)
        x, y = shard
        slow = ts.fori_loop(0, trips, lambda _, s: tnp.cos(s), ts.stop_gradient(x[0, 0]))
        return tnp.sum((tnp.tanh(x @ params["w"] + params["b"]) - y) ** 2) + slow

    return ts.value_and_grad(loss)


def holders(client):
    return {key: set(workers) for key, workers in client.who_has().items() if "tuple" in key}


def test_the_sum_is_the_gradient_on_one_machine_in_a_fixed_tree(client):
    f = ts.jit(gradient())
    got = ts.dask.data_parallel(f, client, SHARDS)(PARAMS)
    whole = tuple(map(np.concatenate, zip(*SHARDS, strict=True)))
    agree(got.grads, f(PARAMS, whole).grads, 1e-12)
    parts = [f(PARAMS, shard) for shard in SHARDS]
    want = ts.tree.map(lambda a, b, c, d, e: ((a + b) + (c + d)) + e, *parts)
    ts.tree.map(same, got, want)


def test_shards_stay_and_each_worker_traces_once(client, tmp_path):
    before = holders(client)
    step = ts.dask.data_parallel(gradient(tmp_path / "log"), client, SHARDS)
    homes = {key: held for key, held in holders(client).items() if key not in before}
    assert len(homes) == len(SHARDS) and len(set.union(*homes.values())) == 2
    for scale in 1.0, 2.0, 3.0:
        step(ts.tree.map(lambda leaf, scale=scale: leaf * scale, PARAMS))
    assert homes.items() <= holders(client).items()
    traces = (tmp_path / "log").read_text().split()
    assert sorted(map(int, traces)) == sorted(client.run(os.getpid).values())


def test_shards_can_be_made_on_the_workers(client):
    made = [dask.delayed(tuple)(list(SHARDS[0])), client.submit(tuple, list(SHARDS[1])), SHARDS[2]]
    got, want = (ts.dask.data_parallel(gradient(), client, s)(PARAMS) for s in (made, SHARDS[:3]))
    ts.tree.map(same, got, want)


def test_mistakes_are_named(client):
    with fails("INVALID_ARGUMENT"):
        ts.dask.data_parallel(gradient(), client, [])
    with fails("INVALID_ARGUMENT"):
        ts.dask.data_parallel(gradient(), None, SHARDS)
    with fails("SHAPE_MISMATCH"):
        ts.dask.data_parallel(gradient(), client, [(normal(20, 6), normal(20, 3))])(PARAMS)
    with fails("SHAPE_MISMATCH"):
        ts.dask.data_parallel(lambda p, x: p * x, client, [normal(1), normal(3)])(2.0)


def test_a_file_that_a_worker_lacks_is_no_lost_worker(client, tmp_path):
    with pytest.raises(FileNotFoundError):
        ts.dask.data_parallel(gradient(tmp_path / "absent" / "log"), client, SHARDS)(PARAMS)


def test_discovery_on_the_cluster_finds_what_it_finds_alone(client, tmp_path):
    (tmp_path / "p.tsr").write_text("(def main ((x (f32 50 40))) (exp (neg (neg x))))")
    found = ts.dask.discover(client, tmp_path / "p.tsr", tmp_path / "far.db", without="involution")
    options = [
        "--store",
        tmp_path / "near.db",
        "--without",
        "involution",
        "--emit",
        tmp_path / "laws",
    ]
    assert cli("discover", tmp_path / "p.tsr", *options).returncode == 0
    assert "(law " in found and found == (tmp_path / "laws").read_text()


def test_a_worker_is_killed_in_mid_step(client, tmp_path):
    log = tmp_path / "log"
    step = ts.dask.data_parallel(gradient(log, trips=20_000_000), client, SHARDS)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(step, PARAMS)
        while not (log.exists() and log.read_text()) and not running.done():
            time.sleep(0.01)
        victim = int(log.read_text().split()[0])
        assert victim in client.run(os.getpid).values() and not running.done()
        os.kill(victim, signal.SIGKILL)
        got = running.result(120)
    want = ts.dask.data_parallel(gradient(), client, SHARDS)(PARAMS)
    ts.tree.map(same, got.grads, want.grads)
