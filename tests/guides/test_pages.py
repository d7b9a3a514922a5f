"""A page that is wrong fails its test."""

import pytest


def test_a_true_page_passes(shell):
    shell.follow_text("```text file=a.txt\none  two\nthree\n```")
    shell.follow_text("```console\n$ cat a.txt\none …\n…\nthree\n$ X=1\n$ echo $X\n1\n```")
    assert shell.count == 4


@pytest.mark.parametrize(
    ("block", "complaint"),
    [
        ("console\n$ echo one\ntwo", "did not print `two`"),
        ("console\n$ seq 2\n2\n1", "did not print `1`"),
        ("console\n$ echo FAIL\nFAIL", "exited with 0"),
        ("sh\nseamline no-such-command", "exited with 2"),
        ("console\nPASS", "no command gives this output"),
        ("bash\ntrue", "mark this block"),
    ],
)
def test_a_false_page_fails(shell, block, complaint):
    with pytest.raises(AssertionError, match=complaint):
        shell.follow_text(f"```{block}\n```")
