"""Threads, forks, signals, and the memory of a long-lived process."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tensure as ts
import tensure.numpy as tnp
from checks import close, f32, normal, same

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

total = ts.jit(lambda x: tnp.sum(tnp.sin(x)))


def total_of_ones(n):
    return float(total(np.ones(n)))


def script(text, **environment):
    """What a fresh process prints."""
    start = "import os, numpy as np, tensure as ts, tensure.numpy as tnp\n"
    environment = {k: v for k, v in os.environ.items() if k != "TENSURE_THREADS"} | environment
    command = [sys.executable, "-c", start + text]
    done = subprocess.run(command, capture_output=True, text=True, timeout=240, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_forked_children_and_threads_keep_working():
    want = total_of_ones(1 << 20)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(total_of_ones, [1 << 20] * 2).get(120) == [want] * 2
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(total_of_ones, [1 << 20] * 64)) == {want}


def test_threads_trace_compile_and_fail_side_by_side():
    shared = ts.jit(ts.grad(lambda x, i: tnp.sum(x**2) + x[i]))

    def work(n):
        x = normal(n % 5 + 2)
        with pytest.raises(IndexError):
            shared(x, np.int64(9))
        close(shared(x, np.int64(0)), 2 * x + np.eye(len(x))[0])
        close(ts.vmap(ts.grad(lambda y: y * y * n))(x), 2 * n * x)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(32)))


def test_a_fork_while_other_threads_compile_and_allocate():
    text = """
import signal, threading
def work(n):
    halve = lambda x: ts.while_loop(lambda y: y.sum() > 1, lambda y: y / 2, x).sum()
    ts.jit(ts.grad(halve))(np.full(3, n + 1.0))
    return ts.hartley.fht(tnp.ones(n + 1) @ np.ones((n + 1, 8)))[0]
def churn():
    while not done.is_set():
        for n in range(20):
            work(n)
done = threading.Event()
threads = [threading.Thread(target=churn) for _ in range(2)]
[thread.start() for thread in threads]
for n in range(8):
    if (child := os.fork()) == 0:
        signal.alarm(100)
        os._exit(int(work(n)))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
done.set()
"""
    assert script(text) == [str(8 * n) for n in range(1, 9)]


@pytest.mark.parametrize("pause", [0.0001, 0.0003, 0.001])
def test_a_fork_while_other_threads_make_their_first_call(pause):
    text = f"""
import signal, sys, threading, time
def work():
    x, w = np.ones(3), np.ones((3, 3))
    return int(ts.jit(ts.grad(lambda p: (p["x"] @ w + p["x"] @ w.T)[1:].sum()))(dict(x=x))["x"][0])
sys.setswitchinterval(1e-5)
threads, children = [threading.Thread(target=work) for _ in range(2)], []
[thread.start() for thread in threads]
while not children or len(children) < 25 and any(thread.is_alive() for thread in threads):
    if (child := os.fork()) == 0:
        signal.alarm(100)
        time.sleep(0.1)
        os._exit(work())
    children.append(child)
    time.sleep({pause})
print(*{{os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) for child in children}})
"""
    assert script(text) == ["4"]


def test_same_bits_at_any_thread_count():
    def f(x, a):
        return tnp.sum(tnp.sin(x)), tnp.cumsum(x)[-1], (a @ a.T).sum(0), a.std(0)

    f, args, results = ts.jit(f), (normal(3_000_001, dtype=f32), normal(300, 700)), set()
    for threads in (1, 7, 2):
        ts.set_threads(threads)
        results.add(b"".join(result.tobytes() for result in f(*args)))
    assert len(results) == 1


WORKERS = """
def workers():
    ts.jit(tnp.sin)(np.ones(1 << 22))
    return len(os.listdir("/proc/self/task")) - others
others = len(os.listdir("/proc/self/task"))
"""


@on_linux
def test_the_number_of_threads_follows_affinity_and_the_environment():
    pin = "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n"
    assert script(WORKERS + pin + "print(workers())") == ["0"]
    assert script(WORKERS + pin + "print(workers())", TENSURE_THREADS="3") == ["2"]
    in_child = f"workers()\nif os.fork() == 0:\n    others = 1\n    {pin}    print(workers())\n"
    assert script(WORKERS + in_child + "else:\n    os.wait()") == ["0"]


@on_linux
def test_the_code_of_old_shapes_is_freed():
    """The code of each shape takes one page, and at most 1,024 programs are kept."""
    text = """
def mappings():
    with open("/proc/self/maps") as maps:
        spans = [line.split()[0] for line in maps if " r-xp " in line and len(line.split()) == 5]
    return sum(int(s.split("-")[1], 16) - int(s.split("-")[0], 16) for s in spans) // 4096
f, before, x = ts.jit(lambda x: -x), mappings(), np.ones(2000)
for n in range(1, 2001):
    f(x[:n])
    if n % 500 == 0:
        print(mappings() - before)
"""
    pages = [int(count) for count in script(text)]
    assert pages[0] >= 500 and max(pages) <= 1024, pages


class Stop(Exception):
    pass


@pytest.fixture
def alarm():
    """Gives a way to have a handler run every 20 ms."""

    def start(handler):
        signal.signal(signal.SIGALRM, lambda *_: handler())
        signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)

    previous = signal.getsignal(signal.SIGALRM)
    yield start
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, previous)


def halving(x, limit):
    """It never ends if the limit is negative."""
    return ts.while_loop(lambda y: tnp.sum(y) > limit, lambda y: y / 2, x)


ENDLESS = {
    "scalar": lambda x, limit: halving(x[0], limit),
    "tiled": lambda x, limit: halving(tnp.broadcast_to(x[0], (1 << 17,)) * 1e-5, limit)[0],
    "inner": lambda x, limit: ts.fori_loop(0, 3, lambda _, y: halving(y, limit), x),
    "outer": lambda x, limit: ts.while_loop(lambda y: y > limit, lambda y: halving(y, 1) / 2, x[0]),
    "counted": lambda x, limit: ts.cond(
        limit < 0, lambda y: ts.fori_loop(0, 10**13, lambda _, y: tnp.cos(y), y), lambda y: y, x[0]
    ),
    "batched": lambda x, limit: ts.vmap(halving, (0, None))(x, limit),
    "gradient": lambda x, limit: ts.grad(lambda x: halving(x, limit).sum() ** 2)(x),
}


@pytest.mark.parametrize(
    "name, backend", [*((name, "native") for name in ENDLESS), ("inner", "reference")]
)
def test_ctrl_c_stops_an_endless_loop(name, backend):
    f, x = ts.jit(ENDLESS[name], backend=backend), np.array([8.0, 4.0])
    want = f(x, 0.75)
    timer = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            f(x, -1.0)
    finally:
        signal.signal(signal.SIGINT, previous)
    same(f(x, 0.75), want)


def test_any_handler_may_stop_a_loop_also_outside_jit(alarm):
    calls = iter(range(10**9))

    def stop_at_the_fifth():
        if next(calls) == 5:
            raise Stop

    alarm(stop_at_the_fifth)
    with pytest.raises(Stop):
        halving(np.float64(1), -1.0)
    assert halving(np.float64(1), 0.3) == 0.25


@pytest.mark.parametrize("reverse", [False, True])
def test_a_long_loop_goes_on_after_a_handler_that_does_not_raise(alarm, reverse):
    trips, calls = 60_000_007, []

    @ts.jit
    def f(seed):
        def step(state, i):
            return state + i * seed, None

        counted = ts.scan(step, np.int64(0), tnp.arange(trips), reverse=reverse)[0]
        return counted, ts.while_loop(lambda n: n < trips, lambda n: n + seed, np.int64(0))

    alarm(lambda: calls.append(float(total(np.ones(2)))))
    assert f(np.int64(1)) == (trips * (trips - 1) // 2, trips)
    assert calls


def test_slow_packages_are_imported_only_when_needed():
    script = """
import sys, numpy as np, tensure as ts
ts.jit(ts.grad(lambda x: np.sum(x * x)))(np.ones(3))
assert not {"ml_dtypes", "torch", "onnx", "distributed"} & set(sys.modules)
assert ts.numpy.ones(2, ts.numpy.bfloat16).dtype.name == "bfloat16"
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "name, use",
    [
        ("bfloat16", "ts.numpy.ones(2, name).dtype"),
        ("int4", "ts.jit(lambda x: x.astype(name))(np.ones(2)).dtype"),
        ("float8_e5m2", "ts.jit(lambda x: x.view(name))(np.ones(2, np.uint8)).dtype"),
        ("bfloat16", "ts.jit(lambda x: np.add(x, x, dtype=name))(np.ones(2)).dtype"),
        ("float8_e4m3fn", "ts.numpy.result_type(name)"),
    ],
)
def test_a_narrow_dtype_may_be_named_before_its_package_is_imported(name, use):
    script = f"import numpy as np, tensure as ts; name = {name!r}; assert {use}.name == name"
    subprocess.run([sys.executable, "-c", script], check=True)
