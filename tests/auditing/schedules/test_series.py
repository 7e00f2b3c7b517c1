"""--stop-early and --series."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from scipy import stats

import samemodel
from live_endpoint import proxied
from samemodel.auditing.sources.endpoint import Endpoint
from tiny_logs import logged


def test_other_weights_stop_it_early_and_only_those_queries_are_paid_for(audit, other_reference, proxy):
    done = audit("--stop-early", "--reference", other_reference)
    assert (done["verdict"], done["n"] <= 12) == ("different", True)
    assert len({query.prompt for query in proxy.queries}) == done["n"]


def test_an_honest_file_is_read_to_its_end(project):
    verdict = samemodel.audit(project.reference, logged(range(25)), stop_early=True, reference_samples=5)
    assert (verdict.verdict, verdict.n) == ("no-evidence", 25)


def test_the_interval_after_an_early_stop_holds_at_every_look(project):
    """20 responses take 10 looks, and an honest file is read to its end."""
    fixed, early = (
        samemodel.audit(project.reference, logged(range(20)), test="tokens", stop_early=stops).effect
        for stops in (False, True)
    )
    factor = stats.t.isf(0.025 / 10, 19) / stats.t.isf(0.025, 19)
    assert (early.value, early.responses) == (pytest.approx(fixed.value, abs=1e-4), 20)
    assert early.high - early.low == pytest.approx(factor * (fixed.high - fixed.low), rel=1e-3)
    assert (early.ci_low, early.ci_high) == (early.low, early.high)


def test_an_alarm_that_a_setting_could_explain_leads_to_a_single_audit(project):
    rows = [row | {"temperature": 0.7} for row in logged(range(60), temperature=1.4)]
    found = samemodel.audit(project.reference, rows, series="watch", test="tokens")
    assert (found.verdict, bool(found.series.alarm)) == (None, True)
    assert "--base-url URL" in found.next_command and "--series" not in found.next_command
    assert "The alarm stays raised" in str(found)


@pytest.fixture
def day(project):
    return lambda rows, **flags: samemodel.audit(
        project.reference, rows, series="watch", **{"reference_samples": 5} | flags
    )


def dated(number, model=0, size=15):
    return [
        row | {"received": f"2026-01-0{number}T12:00"}
        for row in logged(range(size), model=model, seed=number)
    ]


def test_a_change_raises_the_alarm_and_is_dated(day):
    assert [day(dated(number)).verdict for number in (1, 2)] == ["no-evidence"] * 2
    verdict = day(dated(5, model=1, size=60), out="out")
    assert (verdict.verdict, verdict.series.alarm, verdict.series.change) == (
        "different",
        *["2026-01-05"] * 2,
    )
    assert "likeliest day of the change" in Path("out/report.html").read_text()
    assert day(dated(6)).verdict == "different"


def test_nothing_is_counted_twice(day):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(day, [dated(1)] * 2)
    assert first.series == second.series
    assert first.series.responses == [15]
    grown = day([*dated(1), *logged(range(20, 30))])
    assert grown.series.responses == [15, 10]


def test_changed_settings_are_refused_with_the_cause(day):
    day(dated(1))
    with pytest.raises(samemodel.UserError, match="began with m = 5, and this call has 6"):
        day(dated(2), reference_samples=6)


def test_an_endpoints_day_is_asked_once_and_a_later_day_afresh(audit, proxy, monkeypatch):
    found = []
    for date in "2026-01-01", "2026-01-01", "2026-01-09":
        monkeypatch.setattr("samemodel.auditing.schedules.series.today", lambda date=date: date)
        found.append((audit("--series=watch", "-n=10")["series"]["days"], len(proxy.queries)))
    assert found == [(["2026-01-01"], 10), (["2026-01-01"], 10), (["2026-01-01", "2026-01-09"], 20)]


@pytest.mark.parametrize(
    "flags",
    [
        {"stop_early": True, "series": "a"},
        {"series": "a", "collection": "b"},
        {"scorer": "x"},
    ],
)
def test_flags_that_do_not_go_together_are_named(project, flags):
    with pytest.raises(samemodel.UserError, match=f"--{next(iter(flags)).replace('_', '-')}"):
        samemodel.audit(project.reference, "absent.csv", **flags)


def test_a_sample_of_a_growing_file_is_refused(day):
    with pytest.raises(samemodel.UserError, match="every new row"):
        day(dated(1), n=5)


def marked(rows, mark):
    marks = {
        "id": lambda i: f"call-{i}",
        "timestamp": lambda i: f"2025-03-01T10:{i:02}:00Z",
        "note": lambda i: "",
    }
    return [row | {mark: marks[mark](i)} for i, row in enumerate(rows)]


@pytest.mark.parametrize("mark", ["id", "timestamp", "note"])
def test_exports_that_overlap_count_each_row_once(day, mark):
    rows = marked(logged(range(45)), mark)
    assert "already" not in str(day(rows[:30]))
    later = day(rows[15:])
    assert (later.series.responses, "had 15 of these rows already" in str(later)) == ([30, 15], True)


def test_a_series_lists_a_test_from_the_first_day_that_gives_it_a_row(day):
    def tests(number, temperature):
        rows = [row | {"temperature": temperature} for row in dated(number)]
        return set(day(rows, test="tokens", reference_samples=None).tests)

    sampled = tests(1, 0.5)
    assert sampled and "greedy" not in sampled
    assert tests(2, 0) == tests(3, 0.5) == sampled | {"greedy"}


def test_a_log_of_several_days_is_dated_by_its_rows_also_when_it_repeats_its_prompts(day):
    assert day([*dated(1), *dated(2)]).series.days == ["2026-01-01", "2026-01-02"]
    grown = day([*dated(1), *dated(2), *dated(3, model=1, size=40)])
    assert (grown.verdict, grown.series.change, grown.series.responses) == (
        "different",
        "2026-01-03",
        [15, 15, 40],
    )


def test_two_models_are_not_pooled(day):
    day([row | {"model": "large"} for row in dated(1)])
    with pytest.raises(samemodel.UserError, match="began with model = large"):
        day([row | {"model": "mini"} for row in dated(2)])


@pytest.mark.parametrize("text", ["{}", "", '{"settings": {}, "days": [], "findings": []}', '{"format": 2}'])
def test_a_damaged_series_does_not_start_again(day, text):
    assert "begins with this call" in repr(day(dated(1)))
    Path("results/cache/series/watch.json").write_text(text)
    with pytest.raises(samemodel.UserError, match="damaged"):
        day(dated(2))


def test_a_series_of_the_first_format_goes_on(day):
    """Its days had one list of bets, and all their exchanges."""
    first = day(dated(1, model=1, size=40))
    state = json.loads((path := Path("results/cache/series/watch.json")).read_text())
    settings = {
        name: x for name, x in state["settings"].items() if name not in ("test", "by", "suspects", "model")
    }
    days = [
        {"key": "old", "date": x["date"], "log_bets": x["log_bets"]["series"], "exchanges": x["exchanges"]}
        for x in state["days"]
    ]
    path.write_text(json.dumps({"settings": settings, "days": days, "findings": []}))
    second = day([*dated(1, model=1, size=40), *dated(2)])
    assert (second.series.responses, second.series.alarm) == ([40, 15], "2026-01-01")
    assert second.series.evidence[0] == first.series.evidence[0]


def test_several_endpoints_each_have_a_series(judge, ask, proxy, server):
    with proxied(server) as second:
        done = judge(*ask, f"--base-url={second.url}", f"--model={server.model}", "--series=watch")
    assert [audit["series"]["name"] for audit in done["audits"]] == ["watch.1", "watch.2"]


def test_a_kill_between_endpoints_pays_none_twice(judge, ask, proxy, server, monkeypatch):
    with proxied(server) as second:
        flags, check = (*ask, f"--base-url={second.url}", f"--model={server.model}"), Endpoint.check

        def killed(source, runner):
            if second.url in source.name:
                raise KeyboardInterrupt
            check(source, runner)

        with monkeypatch.context() as patch:
            patch.setattr(Endpoint, "check", killed)
            assert judge(*flags).status == 130
        assert (len(judge(*flags)["audits"]), len(proxy.delivered)) == (2, 40)


def test_days_that_went_untested_clear_no_one_later(day):
    assert day([row | {"error": "filtered"} for row in dated(1, size=40)]).verdict is None
    later = day(dated(2))
    assert (later.verdict, later.series.responses) == (None, [0, 15])


def test_a_row_with_no_temperature_does_not_take_that_of_the_others(day):
    with pytest.raises(samemodel.UserError, match="need --temperature"):
        day([*dated(1), *(row | {"temperature": None} for row in dated(2, size=5))])


def test_a_group_that_is_excused_does_not_excuse_one_that_changes_later(day):
    def at(host, rows):
        return day(
            [row | {"host": host, "temperature": 0.7} for row in rows],
            by="host",
            test="tokens",
            reference_samples=None,
        )

    assert at("hot", logged(range(60), temperature=1.5)).verdict is None
    assert at("other", logged(range(60, 100), model=1)).verdict == "different"
