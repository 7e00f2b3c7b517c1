from samemodel.stats.power import with_fewer_queries
from samemodel.stats.queries import queries_needed
from samemodel.stats.rut import rut


def test_halving_stops_at_the_first_n_that_falls_short(curves_of, make_pool, make_design):
    pool, design = make_pool(prompts=200, shift=0.15), make_design(n=128)
    (curve,) = curves_of(pool, design, seed=0, tests=["rut"])
    fewer = dict(with_fewer_queries(curve, rut, pool, design, seed=0))
    assert list(fewer) == [64, 32, 16, 8][: len(fewer)]
    assert [smaller.power.max() >= 0.8 for smaller in fewer.values()] == [True] * (len(fewer) - 1) + [False]


def test_an_extrapolated_n_has_about_the_target_power(curves_of, make_pool, make_design):
    pool = make_pool(prompts=2000, shift=0.15)
    (curve,) = curves_of(pool, make_design(n=32, q=(0.25, 0.5, 0.75), trials=500), seed=0, tests=["rut"])
    n = queries_needed({32: dict(zip(curve.q, curve.power, strict=True))}, 0.25, alpha=0.05)
    (tried,) = curves_of(pool, make_design(n=round(n), q=(0.25,), trials=200), seed=1, tests=["rut"])
    assert n > 4 * 32
    assert 0.65 < tried.power.item() < 0.92
