import subprocess
import sys

from samemodel import stats


def test_every_public_name_resolves():
    assert [getattr(stats, name).__name__ for name in stats.__all__] == stats.__all__


def test_scoring_does_not_load_scipy_stats():
    code = "import sys, samemodel.stats.scores; print('scipy.stats' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
