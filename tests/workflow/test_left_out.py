"""One broken model does not end a run."""

import shutil


def test_a_broken_variant_is_named_and_the_same_command_picks_it_up_later(project):
    weights = shutil.copytree(project.reference, project.folder / "other") / "model.safetensors"
    whole = weights.read_bytes()
    weights.write_bytes(whole[:1000])
    project.build()  # The working variant's jobs would each take seconds to start.
    done = project.samemodel("run", "variant=[bf16,other]")
    assert done.returncode == 0, done.stderr
    assert "1 case was left out" in done.stdout
    assert set(project.table("power").variant) == {"bf16"}
    assert "other is broken or unsupported" in (project.folder / "results/quick/report.html").read_text()

    weights.write_bytes(whole)
    project.build("variant=[bf16,other]")
    assert set(project.table("power").variant) == {"bf16", "other"}
    assert not (project.folder / "results/quick/tables/left_out.csv").exists()
