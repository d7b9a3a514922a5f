"""The release's scripts, on the real programs."""

import subprocess

import pytest
import yaml

from rig import PROGRAMS, ROOT, WATCH, script


def test_the_action_installs_the_archive_that_a_release_packs_and_it_passes_the_releases_trial(project):
    script("pack", PROGRAMS, project.github.release)
    script("checksums", project.github.release)
    job = project.use_action({"run": WATCH})
    job.assert_passed()
    assert "STATE.DUPLICATE_EFFECT" in script("try", job.path.split(":")[0])


def test_the_trial_refuses_a_program_of_another_version(tmp_path, capfd):
    (tmp_path / "seamline").write_text("#!/bin/sh\necho seamline 0.0.1\n")
    (tmp_path / "seamline").chmod(0o755)
    with pytest.raises(subprocess.CalledProcessError):
        script("try", tmp_path)
    assert "is not version" in capfd.readouterr().err


def test_only_the_registry_waits_for_the_image_and_uploads_must_be_switched_on():
    jobs = yaml.safe_load((ROOT / ".github/workflows/release.yml").read_text())["jobs"]
    assert [name for name, job in jobs.items() if "image" in str(job.get("needs"))] == ["image-registry"]
    assert jobs["image-registry"]["if"] == "vars.IMAGE_REGISTRY != ''"
    assert [job["if"] for job in jobs.values() if "pypi" in str(job["steps"])] == ["vars.PUBLISH_TO_PYPI == 'true'"]
