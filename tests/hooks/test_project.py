import subprocess

import pytest

from memsys_hooks.project import locate, project_of_remote
from tests.cli.test_project import git, repository


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("MEMSYS_PROJECT", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("local", "user"),
    [
        ('[remote "origin"]\r\n\tURL = "https://example.com/acme/shop" # main\r\n', ""),
        ('[remote "z"]\nurl = example.com:z/z\n[remote "a"] url = example.com:acme/shop\n', ""),
        ('[remote "origin"]\nurl = example.com:acme/shop\nurl = example.com:mirror/shop\n', ""),
        ('[remote "origin"]\nurl = ex:shop\n', '[url "git@example.com:acme/"]\ninsteadOf = ex:\n'),
        ('[remote "origin"]\nurl = work:shop\n', "[include]\npath = aliases\n"),
        (
            '[remote "origin"]\nurl = work:shop\n',
            '[includeIf "gitdir:~/code/"]\npath = ~/aliases\n',
        ),
    ],
)
def test_the_remote_is_the_one_that_git_gives(tmp_path, local, user):
    folder = repository(tmp_path / "code")
    (tmp_path / "aliases").write_text('[url "https://example.com/acme/"]\ninsteadOf = work:\n')
    (tmp_path / ".gitconfig").write_text(user)
    with (folder / ".git/config").open("a") as config:
        config.write(local)
    ask = 'git remote get-url "$(git remote | head -1)"'
    url = subprocess.check_output(ask, shell=True, cwd=folder, text=True).strip()
    assert locate(str(folder))[0] == project_of_remote(url) == "example.com/acme/shop"


def test_the_root_is_the_worktree_as_the_caller_spells_it(tmp_path):
    shop = repository(tmp_path / "shop")
    git(shop, "worktree", "add", tmp_path / "feature")
    git(tmp_path / "feature", "submodule", "add", repository(tmp_path / "library"), "a/vendor")
    (tmp_path / "link").symlink_to(shop)
    assert locate(f"{tmp_path}/feature/a/vendor") == ("shop", f"{tmp_path}/feature")
    assert locate(f"{tmp_path}/link/src") == ("shop", f"{tmp_path}/link")
    assert locate(f"{shop}/deleted/folder") == ("shop", str(shop))


def test_a_repository_that_merely_lies_inside_another_is_its_own(tmp_path):
    inner = repository(repository(tmp_path / "dotfiles") / "shop")
    assert locate(str(inner / "src")) == ("shop", str(inner))
