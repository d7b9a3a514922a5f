"""Which release the Action installs, and when it installs none."""

import pytest

from rig import VERSION, WATCH


def archive_of(project):
    [archive] = project.github.release.glob("*.tar.gz")
    return archive


def assert_nothing_ran(project, job, words):
    job.assert_failed(words)
    assert not list(project.temporary.glob("*/bin/*"))
    assert project.model.requests == []
    assert "could not be installed" in project.github.comments[0]["body"]


def test_an_archive_that_differs_from_its_checksum_is_not_unpacked(project):
    with archive_of(project).open("ab") as archive:
        archive.write(b"\0")
    assert_nothing_ran(project, project.use_action({"run": WATCH}), "It was not installed")


def test_an_archive_with_no_checksum_is_not_unpacked(project):
    (project.github.release / "SHA256SUMS").write_text("")
    assert_nothing_ran(project, project.use_action({"run": WATCH}), "does not list")


def test_a_checksum_in_the_workflow_outranks_the_releases(project):
    assert_nothing_ran(project, project.use_action({"run": WATCH, "sha256": "0" * 64}), "It was not installed")
    checksum = (project.github.release / "SHA256SUMS").read_text().split()[0]
    mirror = {"download-url": project.github.release.as_uri(), "version": f"v{VERSION}", "sha256": checksum.upper()}
    project.use_action({"run": WATCH} | mirror, {"github.action_repository": ""}).assert_passed()


@pytest.mark.parametrize(
    ("inputs", "context", "words"),
    [
        ({"version": "latest"}, {}, "must name one release"),
        ({"version": "9.9.9"}, {}, "Check that v9.9.9 is released"),
        ({"comment": "true", "name": "a --> b"}, {}, "may have only letters"),
        ({"artifact": "no"}, {}, "must be true or false"),
        ({}, {"github.action_repository": ""}, "Set the input 'download-url'"),
    ],
)
def test_a_mistake_is_explained(project, inputs, context, words):
    assert_nothing_ran(project, project.use_action({"run": WATCH} | inputs, context), words)


@pytest.mark.parametrize(
    ("system", "processor", "ending"),
    [
        ("Linux", "X64", "x86_64-linux"),
        ("Linux", "ARM64", "aarch64-linux"),
        ("macOS", "X64", "x86_64-macos"),
        ("macOS", "ARM64", "aarch64-macos"),
        ("Windows", "X64", None),
    ],
)
def test_each_runner_asks_for_its_own_archive(project, system, processor, ending):
    archive_of(project).unlink()
    job = project.use_action({"run": WATCH}, variables={"RUNNER_OS": system, "RUNNER_ARCH": processor})
    job.assert_failed("could not be downloaded" if ending else "no release for Windows")
    assert project.github.downloads == ([f"seamline-v{VERSION}-{ending}.tar.gz"] if ending else [])
