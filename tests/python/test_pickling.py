"""Pipelines, programs, plans and headers cross to other processes, and can be copied."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import test_vocabulary as vocabulary

import headrace as hr

X = np.random.default_rng(1).random((40, 56), "float32")


def through_pickle(value):
    return pickle.loads(pickle.dumps(value))


@pytest.fixture(params=[through_pickle, copy.deepcopy])
def copied(request):
    return request.param


def test_a_program_runs_in_a_spawned_process(heat, heated):
    program = heat(plan=heat().plan(x=X))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        heated(pool.submit(program.run, x=X, rate=0.2).result()["y"], X, rate=0.2)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_reports_why_it_cannot_run(heat):
    program = heat()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        with pytest.raises(hr.Error, match="spawn"):
            pool.apply_async(program.run, [{"x": X}]).get(60)


def test_every_kind_of_stage_gives_the_same_results(copied, device):
    x = vocabulary.X.astype("int32")
    for pipeline, inputs, checked in (
        (vocabulary.vocabulary(), vocabulary.INPUTS, False),
        (vocabulary.loops(), {"x": x, "points": vocabulary.POINTS}, device == "cpu"),
    ):
        program = hr.compile(pipeline, device, checked=checked)
        for other in copied(program), hr.compile(copied(pipeline), device, checked=checked):
            np.testing.assert_equal(other.run(inputs), program.run(inputs))


def test_a_program_keeps_its_snapshot_and_options(copied):
    p = hr.Pipeline()
    x = p.input("x", "float32", rank=2)
    p.output("y", x)
    program = hr.compile(p, "cpu", batched=True)
    p.output("later", x)
    assert copied(program).output_shapes(x=(5, 4, 3)) == {"y": (5, 4, 3)}


def test_a_plan_keeps_its_text(copied, heat):
    plan = heat().plan(x=X)
    assert copied(plan).to_json() == plan.to_json()


def test_fields_parameters_sizes_and_reads_go_with_their_pipeline(copied):
    p = hr.Pipeline()
    x, n = p.input("x", ("uint8", 3), rank=1), p.param("n", 2)
    read = hr.at(x).map(hr.pad(n, 0))
    q, y, m, size, other_read = copied((p, x, n, x.shape[0] * n, read))
    stage = {"dtype": y.dtype, "params": {"m": m}, "a": other_read}
    q.output("y", q.stage("return a();", shape=[size + m], **stage))
    assert hr.compile(q, "cpu").output_shapes(x=(5, 3), n=4) == {"y": (24, 3)}
    with pytest.raises(hr.Error, match="another pipeline"):
        p.output("y", y)


def test_refused_calls_leave_the_same_stage_names(copied):
    p = hr.Pipeline()
    x, foreign = p.input("x", "float32", rank=1), hr.Pipeline().input("x", "float32", rank=1)

    def same(a):
        return p.stage("return a();", dtype=float, a=a)

    for refused in lambda: same(foreign), lambda: p.iterate(2, x, lambda a: (same(a), 1 / 0)):
        with pytest.raises((hr.Error, ZeroDivisionError)):
            refused()
    p.output("y", same(x))
    assert "stage#3" in p._repr_svg_()
    assert copied(p)._repr_svg_() == p._repr_svg_()


def test_a_header_needs_its_files_no_more(tmp_path):
    (tmp_path / "outer.hpp").write_text('#include "inner.hpp"\n')
    (tmp_path / "inner.hpp").write_bytes(b"// caf\xe9\nconstexpr int kAnswer = 42;\n")
    pickled = pickle.dumps(hr.Header(tmp_path / "outer.hpp"))
    for file in tmp_path.iterdir():
        file.unlink()
    p = hr.Pipeline()
    p.output("y", p.stage("return kAnswer;", dtype=int, shape=(), header=pickle.loads(pickled)))
    assert hr.compile(p, "cpu").run()["y"] == 42


def test_another_version_is_refused_by_name(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(hr._pickling, "VERSION", 99)
        pickled = pickle.dumps(hr.Pipeline())
    with pytest.raises(hr.Error, match="version 99"):
        pickle.loads(pickled)


def test_what_cannot_be_pickled_says_why(heat):
    with pytest.raises(TypeError, match="Trace records one process"):
        pickle.dumps(heat(trace=hr.Trace()))
    p = hr.Pipeline()
    with pytest.raises(hr.Error, match="inside the body"):
        p.iterate(2, p.input("x", float, rank=1), pickle.dumps)
