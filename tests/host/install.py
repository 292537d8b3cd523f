#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""make install-tools, install-scripts and uninstall-tools."""
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
from testlib import ROOT, equal, main, test  # noqa: E402

SCRIPTS = ["rxe-bisect", "rxe-fault", "rxe-run"]
ENV = {name: value for name, value in os.environ.items()
       if name not in ("MAKEFLAGS", "PREFIX", "DESTDIR")}


def make(*words, status=0, **env):
    # rxe-bench is built already.
    result = subprocess.run(["make", "-s", "-o", "tools", *words], cwd=ROOT,
                            env=ENV | env, text=True, stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT)
    assert result.returncode == status, result.stdout
    return result.stdout


def tree(top):
    return {str(path.relative_to(top)): (
        path.lstat().st_mode, os.readlink(path) if path.is_symlink()
        else path.is_file() and path.read_bytes()) for path in top.rglob("*")}


def write(path, text="the user's"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@contextlib.contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as name:
        yield Path(name).resolve()


def tools_run(prefix, names):
    equal(sorted(path.name for path in (prefix / "bin").glob("rxe-*")), names)
    for name in names:
        said = subprocess.check_output([prefix / "bin" / name, "--help"],
                                       cwd="/", text=True)
        assert name in said, said
        assert (prefix / f"share/man/man1/{name}.1").is_file()
        assert (prefix / "share/bash-completion/completions" / name).is_file()


@test
def a_folder_may_be_named_in_any_way():
    with scratch() as top:
        relative = os.path.relpath(top, ROOT)
        odd = "a  b'c\\t*\"é"
        for words, folder in (
                ([f"PREFIX={relative}/new/er/still/"], "new/er/still"),
                ([f"PREFIX=~/{odd}"], odd),
                ([f"DESTDIR={relative}/a b"], "a b/usr/local"),
                (["DESTDIR=~/stage/", "PREFIX=../usr"], "stage/usr")):
            make("install-tools", *words, HOME=str(top))
            tools_run(top / folder, ["rxe-bench", *SCRIPTS])
            make("uninstall-tools", *words, HOME=str(top))
            equal(tree(top), {})
    assert not (ROOT / "~").exists()


@test
def uninstalling_restores_the_tree():
    with scratch() as top:
        write(top / "elsewhere/deep/bin/mine")
        write(top / "prefix/share/rxe/scripts/run/mine.py")
        (top / "prefix/bin").symlink_to("../elsewhere/deep/bin")
        (top / "prefix/man").mkdir(mode=0o700)
        (top / "prefix/share/man").symlink_to("../man")
        (top / "prefix/share/bash-completion").mkdir()
        before, prefix = tree(top), f"PREFIX={top}/prefix"
        make("install-tools", prefix)
        make("install-scripts", prefix)
        tools_run(top / "prefix", ["rxe-bench", *SCRIPTS])
        subprocess.run([sys.executable, "-m", "compileall", "-q",
                        top / "prefix/share/rxe/scripts/run/rxefault"],
                       check=True)
        assert list(top.rglob("*.pyc"))
        make("uninstall-tools", prefix)
        equal(tree(top), before)
        assert "No tools" in make("uninstall-tools", prefix)
        equal(tree(top), before)


@test
def what_the_user_has_added_or_changed_stays():
    with scratch() as top:
        make("install-scripts", f"PREFIX={top}")
        tools_run(top, SCRIPTS)
        (top / "bin/rxe-run").unlink()
        theirs = ["bin/rxe-bench", "bin/rxe-run", "share/man/man1/rxe-run.1",
                  "share/rxe/scripts/vm/__pycache__/notes"]
        for name in theirs:
            write(top / name)
        assert "Kept" in make("uninstall-tools", f"PREFIX={top}")
        equal(sorted(str(path.relative_to(top)) for path in top.rglob("*")
                     if not path.is_dir()), theirs)


@test
def an_upgrade_drops_the_files_of_the_version_before():
    with scratch() as top:
        old, prefix = top / "old", top / "prefix"
        for folder in "scripts", "drivers":
            shutil.copytree(ROOT / folder, old / folder, symlinks=True)
        write(old / "scripts/vm/gone/gone.py")
        for has_list in True, False:
            subprocess.run([old / "scripts/install-tools", "install"],
                           env=ENV | {"PREFIX": str(prefix)}, check=True,
                           stdout=subprocess.DEVNULL)
            assert (prefix / "share/rxe/scripts/vm/gone").exists()
            if not has_list:
                (prefix / "share/rxe/installed").unlink()
                assert "install-tools' first" in make(
                    "uninstall-tools", f"PREFIX={prefix}", status=2)
            make("install-scripts", f"PREFIX={prefix}")
            assert not (prefix / "share/rxe/scripts/vm/gone").exists()
        make("uninstall-tools", f"PREFIX={prefix}")
        assert all(path.is_dir() for path in prefix.rglob("*"))
        assert not (prefix / "share/rxe").exists()


@test
def a_checkout_is_not_overwritten():
    with scratch() as top:
        write(top / "share/rxe/scripts/install-tools")
        before = tree(top)
        assert "is a checkout" in make("install-scripts", f"PREFIX={top}",
                                       status=2)
        equal(tree(top), before)


@test
def a_tilde_is_a_home_for_the_module_too():
    with scratch() as top:
        module = top / "root/lib/modules/1.0/updates/rdma_rxe.ko"
        write(module)
        subprocess.run([ROOT / "scripts/install-module", "uninstall", "1.0"],
                       env=ENV | {"HOME": str(top), "DESTDIR": "~/root"},
                       check=True, stdout=subprocess.DEVNULL)
        assert not module.exists()
    assert "nobody's home" in make("install-scripts", "PREFIX=~no-such/x",
                                   status=2)


main()
