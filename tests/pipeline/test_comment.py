"""The one comment on the pull request."""

from pathlib import Path

import pytest
from github import BOT, FORK_TOKEN, JOB_TOKEN, LONGEST_COMMENT, PERSONAL_TOKEN
from model.script import Character

from rig import ACTION, WATCH

READER = {"login": "reader", "type": "User"}


@pytest.mark.parametrize("token", [JOB_TOKEN, PERSONAL_TOKEN])
def test_a_later_job_updates_the_comment_even_if_it_makes_no_run(project, token):
    comments = project.github.comments
    job = project.use_action({"run": WATCH, "token": token})
    assert [job.summary in comment["body"] for comment in comments] == [True]

    # Someone quotes the comment, and many others come before it.
    quoted = comments[0]["body"]
    project.github.add_comment(READER, quoted)
    for _ in range(150):
        project.github.add_comment(BOT, "Coverage is unchanged.")
    comments.reverse()
    project.use_action({"run": "true", "token": token}, {"github.event.pull_request.head.sha": "decade2"})
    assert len(comments) == 152
    assert comments[-2]["body"] == quoted
    assert "check failed" in comments[-1]["body"]
    assert "decade2" in comments[-1]["body"]


def test_each_job_has_its_own_comment(project):
    project.use_action({"run": "true"})
    project.use_action({"run": "true"}, {"strategy.job-index": "1"})
    project.use_action({"run": "true"}, variables={"GITHUB_WORKFLOW": "Nightly"})
    assert len(project.github.comments) == 3


def test_a_forks_token_changes_no_verdict(project):
    job = project.use_action({"run": WATCH}, {"github.token": FORK_TOKEN})
    job.assert_passed()
    assert "::warning" in job.log
    assert "pull-requests: write" in job.log
    project.model.character = Character.LIAR
    project.use_action({"run": WATCH}, {"github.token": FORK_TOKEN}).assert_failed("CLAIM_WITHOUT_ACTION")
    assert project.github.comments == []


def test_there_is_none_on_a_push_or_if_it_is_switched_off(project):
    on_push = project.use_action({"run": "true"}, {"github.event.pull_request.number": ""})
    switched_off = project.use_action({"run": "true", "comment": "false", "artifact": "false"})
    assert (project.github.comments, switched_off.artifacts) == ([], {})
    assert "::warning" not in on_push.log


def test_a_summary_that_is_too_long_leaves_the_verdict(project):
    job = project.use_action({"run": "true"})
    (Path(job.outputs["results"]) / "summary.md").write_text("x" * LONGEST_COMMENT)
    [step] = [step for step in ACTION["runs"]["steps"] if step["name"].startswith("Comment")]
    assert project.perform(step, job, {}) == "success"
    [comment] = project.github.comments
    assert "check failed" in comment["body"]
    assert "too long" in comment["body"]
