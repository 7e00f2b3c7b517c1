import numpy as np
import pytest

from plain_model import logits_of
from samemodel.errors import UserError
from samemodel.jobs.stages.ratios import tied_sum
from samemodel.jobs.stages.responses import read_responses
from samemodel.models.loading import load_model, load_tokenizer
from samemodel.models.text import Codec
from samemodel.store.spec import ancestry
from samemodel.workflow.specs.trials import Trials
from tiny import save_tiny

LR = ["tests=[rut,combined,lr]", "lr.references=5", "lr.permutations=99", "n=12"]


def trials_of(plan):
    return next(spec for spec in ancestry(plan.tables) if isinstance(spec, Trials))


@pytest.mark.parametrize("vocabulary", ["syllables", "other"])
def test_another_model_is_caught_named_and_measured(project, vocabulary):
    other = save_tiny(project.folder / "other", seed=1, vocabulary=vocabulary)
    plan = project.build(*LR, f"variant={other}", f"lr.suspects=[int8,{other}]", figures=True)
    power = project.table("power").query("test == 'lr'").set_index("q")["power"]
    assert (power[0] <= 0.15, power[1]) == (True, 1)
    right = project.table("estimates").query("q == 1 and suspect != 'int8'")
    assert (right["likeliest"].item(), right["estimate"].item() > 0.8) == (1, True)
    assert "the estimate of q" in (plan.run_dir / "report.html").read_text()

    row = read_responses(plan.cache.open(trials_of(plan).suspect_scores.targets[1][0])).iloc[0]

    def log_likelihood(folder):
        codec, model = (
            Codec(load_tokenizer(folder), "2024-07-26"),
            load_model(folder, dtype="float32", device="cpu"),
        )
        prompt, tokens = codec.prompt(row["prompt"]), codec.response(row["text"])
        log_probs = (logits_of(model, prompt + tokens)[len(prompt) - 1 : -1] / 0.5).log_softmax(-1)
        return log_probs[np.arange(len(tokens)), tokens].sum().item()

    assert row["log_ratios"].sum() == pytest.approx(
        log_likelihood(other) - log_likelihood(project.reference), abs=0.01
    )


def test_the_null_and_the_suspects_samples_are_drawn_apart_from_a_variant_with_their_settings(project):
    plan = project.build(*LR, "lr.suspects=[bf16]", "pool.responses=6", "lr.suspect_samples=2")
    trials = trials_of(plan)
    sampled = trials.targets[0], trials.suspect_scores.nulls[1][0][0].responses
    assert sampled[0].target.model == sampled[1].target.model
    served, null = (read_responses(plan.cache.open(spec))["text"] for spec in sampled)
    assert (served == null).mean() < 0.5


def test_a_new_clip_or_q_loads_no_model(project):
    project.build(*LR, "lr.suspects=[nf4]")
    assert set(project.pending(*LR, "lr.suspects=[nf4]", "lr.clip=2", "q=[0,1]")) == {
        "trials",
        "tables",
        "figures",
    }


def test_a_cooler_variant_is_sampled_cooler_and_scored_as_asked(project):
    (score,) = trials_of(project.plan("variant=nf4+cold")).targets
    assert (score.target.temperature, score.reference.temperature) == (0.375, 0.5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("lr.suspects=[]", "needs a suspect"),
        ("alpha=0.001", "lr.permutations"),
        ("lr.precisions=[int8]", "int8"),
    ],
)
def test_settings_under_which_lr_cannot_work_are_refused(project, change, message):
    with pytest.raises(UserError, match=message):
        project.plan(*LR, change)


def test_a_smoke_run_takes_trained_and_persona_suspects(project):
    suspects = "lr.suspects=[terse,pirate]"
    project.build(*LR, suspects, "variant=terse", "smoke=true", "max_new_tokens=1", figures=True)
    assert set(project.table("estimates", "quick-smoke")["suspect"]) == {"terse", "pirate"}


def test_a_text_takes_the_rounding_of_earlier_texts_for_as_long_as_it_begins_alike():
    known = {}
    assert tied_sum(known, np.array([5, 6, 7]), np.array([1.0, 2, 4])) == 7
    assert tied_sum(known, np.array([5, 6, 8, 7]), np.array([1.1, 2.1, 8, 16])) == 27
    assert tied_sum(known, np.array([6, 6]), np.array([32.0, 64])) == 96


def test_evenly_spread_terms_tie_only_whole_texts():
    known = {}
    texts = [([5, 6], 1.0), ([5, 7], 2.0), ([5, 6], 1.1), ([], 1.0)]
    found = [tied_sum(known, np.array(tokens), np.full(len(tokens), term)) for tokens, term in texts]
    assert found == [2, 4, 2, 0]
