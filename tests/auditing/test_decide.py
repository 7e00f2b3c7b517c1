"""NO EVIDENCE is earned, and a difference is placed."""

import pytest

import samemodel
from samemodel.exchange import Exchange
from samemodel.stats.scores import surprise
from tiny_logs import logged, model_of, saved

TESTS = pytest.mark.parametrize("test", ["pit", "tokens"])


@pytest.fixture
def check(project):
    def run(rows, test, **flags):
        sampled = {"reference_samples": 9} if test != "tokens" else {}
        return samemodel.audit(project.reference, rows, test=test, **{"alpha": 0.01} | sampled | flags)

    return run


def cause(verdict):
    assert verdict.verdict is None
    return [finding.name for finding in verdict.findings if finding.explains]


@TESTS
def test_a_test_that_could_not_have_rejected_clears_no_one(check, test):
    verdict = check(logged(range(2)), test)
    assert cause(verdict) == ["too_few"]
    assert verdict.next_command.startswith("samemodel audit")


@TESTS
def test_a_log_that_is_mostly_set_aside_clears_no_one(check, test):
    rows = [*logged(range(20)), *(row | {"stop": ["\n\n"]} for row in logged(range(20, 45), model=1))]
    verdict = check(saved(rows), test)
    assert (cause(verdict), verdict.n) == (["untested"], 20)
    assert "Then run: samemodel inspect log.jsonl" in verdict.summary


def counted(rows, change=lambda count: count):
    return [row | {"prompt_tokens": change(len(model_of(0).codec.prompt(row["prompt"])))} for row in rows]


@TESTS
def test_a_provider_that_miscounts_where_it_cheats_gains_only_no_verdict(check, test):
    rows = [*counted(logged(range(30))), *counted(logged(range(30, 40), model=1), lambda count: count - 3)]
    verdict = check(rows, test)
    assert (cause(verdict), verdict.n) == (["untested"], 30)
    assert "count of prompt tokens" in next(iter(verdict.set_aside))


def test_prompts_that_were_all_cut_to_the_context_accuse_no_one(check):
    rows = [
        row | {"prompt": "Notes. " * (20 + i) + row["prompt"], "prompt_tokens": 16}
        for i, row in enumerate(logged(range(12)))
    ]
    assert cause(check(rows, "tokens")) == ["untested"]


def days(*models):
    return [
        row | {"date": f"2025-03-{day:02}"}
        for day, model in enumerate(models, start=1)
        for row in logged(range(20), model=model, seed=day)
    ]


@TESTS
def test_repeated_prompts_are_all_tested_and_a_change_on_a_later_day_is_found(check, test):
    honest, changed = check(days(0, 0, 0), test), check(days(0, 0, 1), test)
    assert (honest.verdict, honest.n, changed.verdict) == ("no-evidence", 60, "different")
    assert [group.value for group in changed.details.groups if group.rejects] == ["2025-03-03"]


@TESTS
def test_a_cache_that_repeats_honest_replies_accuses_no_one(check, test):
    for seed in range(3):
        assert not check(logged(range(15), seed=seed) * 8, test).rejects


def test_a_cache_is_named_and_hides_no_other_model(check):
    honest, other = (check(logged(range(20), model=model) * 3, "pit") for model in (0, 1))
    assert (cause(honest), other.verdict) == (["untested"], "different")
    assert honest.set_aside == {"that a cache may have answered": 40}


@TESTS
def test_one_bad_provider_of_eight_is_named_and_not_excused_by_a_fit_to_all(check, test):
    rows = [
        row | {"provider": f"host-{host}"}
        for host in range(8)
        for row in logged(range(15 * host, 15 * host + 15), model=int(host == 5))
    ]
    verdict = check(rows, test)
    assert verdict.verdict == "different"
    assert [group.value for group in verdict.details.groups if group.rejects] == ["host-5"]


@pytest.mark.parametrize("schedule", [{}, {"stop_early": True}, {"series": "watch"}])
def test_by_works_with_a_rank_test_on_any_schedule(check, schedule):
    rows = [row | {"region": "east"} for row in logged(range(60))]
    rows += [row | {"region": "west"} for row in logged(range(60, 80), model=1)]
    verdict = check(rows, None, by="region", **schedule)
    assert (verdict.verdict, verdict.details.groups[0].value) == ("different", "west")


def hosts(change):
    """Ten honest providers, and an eleventh whose rows are changed."""
    rows = [row | {"provider": f"host-{i // 15}"} for i, row in enumerate(counted(logged(range(150))))]
    return rows + [row | {"provider": "last"} for row in change(range(150, 165))]


def test_a_provider_whose_counts_are_all_off_is_still_tested(check):
    verdict = check(
        hosts(lambda prompts: counted(logged(prompts, model=1), lambda count: count + 1)), "tokens"
    )
    assert (verdict.rejects, verdict.details.groups[0].value, verdict.set_aside) == (True, "last", {})


def test_a_provider_whose_responses_are_all_missing_is_not_cleared_with_the_rest(check):
    verdict = check(hosts(lambda prompts: [row | {"error": "filtered"} for row in logged(prompts)]), "tokens")
    assert (cause(verdict), "provider last" in verdict.summary) == (["untested"], True)


def test_responses_that_cannot_be_scored_count_as_missing(check):
    call = [{"function": {"name": "add", "arguments": "{}"}}]
    rows = [
        *logged(range(30)),
        *(row | {"response": "", "tool_calls": call} for row in logged(range(30, 50))),
    ]
    assert cause(check(rows, "tokens")) == ["missing"]


def test_a_logger_that_cuts_the_likeliest_replies_gets_no_one_accused(check):
    rows, model = logged(range(300)), model_of(0)
    scored = model.score([Exchange(row["prompt"], row["response"], temperature=0.7) for row in rows])
    for row, tokens in zip(rows, scored, strict=True):
        row["response"] += "... (litellm_truncated skipped 9 chars) ..." * (surprise(tokens) < -2)
    verdict = check(rows, "tokens")
    assert (verdict.rejects, cause(verdict)[-1]) == (True, "untested")


@pytest.mark.parametrize("flags", [{"by": "is_correct"}, {"by": "Finish Reason"}, {"where": "score=1"}])
def test_rows_are_never_chosen_by_what_depends_on_their_response(check, flags):
    with pytest.raises(samemodel.UserError, match="depend on the response"):
        check(logged(range(4)), "tokens", **flags)


def test_a_sample_of_the_rows_shares_no_trusted_reply(project):
    trusted = [row | {"id": i} for i, row in enumerate(logged(range(10), samples=6))]
    found = samemodel.audit(responses=logged(range(10), seed=1, samples=6), reference_responses=trusted, n=30)
    assert len({reply.stamp for reply in found.references}) == len(found.references) > 30
