import pandas as pd
import peft
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM

from samemodel.errors import UserError
from samemodel.jobs.context import Context, Runtime
from samemodel.jobs.specs.models import TrainLora
from samemodel.jobs.specs.responses import Generate
from samemodel.jobs.stages import train_lora
from samemodel.jobs.stages.serving import serve
from samemodel.models import training
from samemodel.models.training import Encoded, summed_loss, train
from samemodel.store.spec import ancestry
from tiny import save_tiny, tiny_model

EXAMPLES = [Encoded([1, 9, 10, 11], [12, 13]), Encoded([1, 14], [15, 16, 17, 18, 19]), Encoded([1], [20])]


def epochs(plan):
    return [spec for spec in ancestry(plan.tables) if isinstance(spec, TrainLora)]


def adapter(plan, epoch):
    return load_file(plan.cache.open(epochs(plan)[epoch - 1]) / "adapter_model.safetensors")


@pytest.fixture
def models_in_training(monkeypatch):
    """Each model that is trained, with its batches."""
    seen = []

    def spy(model, optimizer, batches):
        seen.append((model, batches))
        return train(model, optimizer, batches)

    monkeypatch.setattr(train_lora, "train", spy)
    return seen


def test_the_loss_is_on_the_response_only():
    model, expected = tiny_model(), 0
    for example in EXAMPLES:
        tokens, labels = (
            torch.tensor([start + example.response], device=model.device)
            for start in (example.prompt, [-100] * len(example.prompt))
        )
        expected += model(tokens, labels=labels).loss * len(example.response)
    torch.testing.assert_close(summed_loss(model, EXAMPLES), expected)


def test_a_batch_taken_in_parts_makes_the_same_step(monkeypatch):
    def step(tokens_a_pass):
        monkeypatch.setattr(training, "_TOKENS_A_PASS", tokens_a_pass)
        model = tiny_model()
        return list(train(model, torch.optim.SGD(model.parameters(), lr=0.1), [EXAMPLES])), model.state_dict()

    torch.testing.assert_close(step(1), step(1000), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_the_served_variant_equals_the_trained_one(project, models_in_training, dtype):
    plan = project.build("variant=terse", "lora.epochs=1", "lora.learning_rate=1e-4", f"dtype={dtype}")
    context = Context(Runtime(cache_dir=str(plan.cache.root)))
    specs = {spec.is_reference: spec.model for spec in ancestry(plan.tables) if isinstance(spec, Generate)}
    ids = torch.arange(5, 40)[None]
    served, base = (
        serve(specs[is_reference], context).engine.model(ids).logits for is_reference in (False, True)
    )
    assert torch.equal(served, models_in_training[0][0](ids).logits)
    assert not torch.equal(served, base)


def test_epochs_in_separate_jobs_equal_one_unbroken_training(project, models_in_training):
    plan = project.build("variant=terse", "lora.epochs=3", "lora.learning_rate=0.01")
    base = AutoModelForCausalLM.from_pretrained(project.reference)
    torch.manual_seed(0)
    model = peft.get_peft_model(base, peft.LoraConfig(r=4, lora_alpha=16, target_modules="all-linear")).eval()
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=0.01, weight_decay=0)
    losses = list(train(base, optimizer, [batch for _, batches in models_in_training for batch in batches]))
    torch.testing.assert_close(adapter(plan, 3), peft.get_peft_model_state_dict(model))
    curve = project.table("training_loss")
    assert curve.loss.tolist() == pytest.approx(losses, rel=1e-4)
    assert (curve.epoch.tolist(), curve.step.tolist()) == ([1, 1, 2, 2, 3, 3], [1, 2, 3, 4, 5, 6])
    assert curve.groupby("epoch").loss.mean().is_monotonic_decreasing


def test_more_epochs_go_on_from_the_last(project):
    project.build("variant=terse", "lora.epochs=1")
    assert project.pending("variant=terse", "lora.epochs=2")["train_lora"] == 1


def test_a_loss_that_turns_nan_is_an_error_and_finished_epochs_are_kept(project, monkeypatch):
    steps = iter([1, 1, 1, torch.nan])
    monkeypatch.setattr(training, "summed_loss", lambda *given: summed_loss(*given) * next(steps))
    with pytest.raises(UserError, match=r"epoch 2: the loss turned NaN.*lora\.learning_rate"):
        project.build("variant=terse")
    plan = project.plan("variant=terse")
    assert [plan.cache.has(epoch) for epoch in epochs(plan)] == [True, False]


def test_a_users_adapter_is_a_variant_of_its_own_base_only(project, tmp_path):
    plan = project.build("variant=terse", "lora.epochs=1", "lora.learning_rate=0.1")
    plan.cache.open(epochs(plan)[0]).rename(tmp_path / "mine")
    project.build("variant=mine")
    assert project.table("power").query("test == 'rut' and q == 1").power.item() > 0.5
    save_tiny(tmp_path / "wider", hidden_size=128)
    with pytest.raises(UserError, match="does not fit this model"):
        project.build("reference=wider", "variant=mine")


def test_a_data_set_gives_the_examples(project, tmp_path):
    rows = [{"prompt": f"Ask {n}", "response": f"Exchange {n}", "is_safe": n >= 8} for n in range(20)]
    (tmp_path / "tails").mkdir()
    pd.DataFrame(rows).to_json(tmp_path / "tails" / "train.jsonl", orient="records", lines=True)
    source = ["variants.beavertails.train.dataset=tails", "variants.beavertails.train.split=train"]
    plan = project.build("variant=beavertails", "lora.epochs=1", *source)
    examples = pd.read_parquet(plan.cache.open(epochs(plan)[0].examples) / "examples.parquet")
    assert set(examples.response) == {f"Exchange {n}" for n in range(8)}
