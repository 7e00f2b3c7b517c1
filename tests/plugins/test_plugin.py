"""A plug-in's faults are told under its name."""

from pathlib import Path

import pytest

import samemodel

ROWS = [{"prompt": f"Question {i}?", "response": "ba ko", "max_tokens": 4} for i in range(4)]
YAML = {
    "test/mine.yaml": "{_target_: plug.test, score: own}",
    "score/own.yaml": "_target_: plug.score",
    "variant/made.yaml": "_target_: plug.make",
}


def write(test="return 0.5", score="return 1.0", make="return load()", **files):
    code = f"def test(target, reference, rng):\n    {test}\ndef score(response):\n    {score}\n"
    files = YAML | {"plug.py": code + f"def make(load, dtype):\n    {make}\n"} | files
    for name, text in files.items():
        Path("conf", name).parent.mkdir(parents=True, exist_ok=True)
        Path("conf", name).write_text(text)


def audit(project, **keywords):
    usual = {"config_dir": "conf", "reference_samples": 2, "temperature": 0.5}
    return samemodel.audit(project.reference, ROWS, **usual, **keywords)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"test": "return 1 / 0"}, r"test mine \(plug.test\) raised ZeroDivisionError in plug.py, line 2"),
        ({"test": "pass"}, r"test mine \(plug.test\) returned None, where a p-value"),
        ({"test": "return float('nan')"}, "test mine .* returned nan"),
        ({"test": "return 1.5"}, "test mine .* returned 1.5"),
        ({"test": "return False"}, "test mine .* returned False"),
        ({"test": "return target"}, "test mine .* returned array"),
        ({"test": "return ("}, "has a syntax error in .*plug.py, line 2"),
        ({"score": "return response.text"}, r"score own \(plug.score\) raised AttributeError"),
        ({"score": "return 'low'"}, "score own .* returned 'low'"),
        ({"test/mine.yaml": "_target_: plug.tset"}, "test mine names plug.tset, which is not found"),
        ({"test/mine.yaml": "{_target_: plug.test, score: owm}"}, "Unknown score 'owm'. Did you mean own"),
        ({"test/mine.yaml": "score: own"}, "test mine needs either a _target_ or parts"),
        ({"test/mine.yaml": "parts: {rut: 0.7, ks: 0.7}"}, "sum to 1 at most"),
        ({"test/mine.yaml": "parts: {mine: 1}"}, "mine cannot be one of the parts of mine"),
        ({"test/mine.yaml": "{_target_: plug.test, samples: 2}"}, "`samples` needs both"),
        ({"test/mine.yaml": "{_target_: plug.test, takes: texts}"}, "needs the replies of a trusted"),
        ({"test/mine.yaml": "parts: {mmd: 1}"}, "mmd cannot be one of the parts of mine"),
    ],
)
def test_a_faulty_test_or_score_is_named(project, fault, message):
    write(**fault)
    with pytest.raises(samemodel.UserError, match=message):
        audit(project, test="mine")


@pytest.mark.parametrize(
    ("make", "message"), [("load()", "returned NoneType"), ("raise KeyError('head')", "raised KeyError")]
)
def test_a_faulty_variant_is_named(project, make, message):
    write(make=make)
    with pytest.raises(samemodel.UserError, match=f"variant made .* {message}"):
        project.build("config_dir=conf", "variant=made")


def test_an_edit_is_seen_by_the_next_call_in_the_same_process(project):
    for pvalue in 0.25, 0.75:
        write(test=f"return {pvalue}")
        assert audit(project, test="mine").p_value == pvalue


def test_parts_share_alpha(project):
    write(test="return 0.01", **{"test/both.yaml": "parts: {mine: 0.25, combined: 0.75}"})
    verdict = audit(project, test="both")
    shares = {name: part.share_of_alpha for name, part in verdict.tests.items()}
    assert shares == {"mine": 0.25, "rut": 0.375, "surprise": 0.375}
    assert verdict.p_value == min(part.p_value / part.share_of_alpha for part in verdict.tests.values())


def test_an_edit_to_a_variant_remakes_it_and_an_edit_beside_it_does_not(project):
    settings = ["config_dir=conf", "variant=made", "tests=[mine]"]
    write()
    project.build(*settings)
    write(score="return 2.0")
    assert set(project.pending(*settings)) == {"trials", "tables", "figures"}
    write(make="return load().eval()")
    assert {"build_variant": 1, "generate": 1, "score": 1}.items() <= project.pending(*settings).items()
