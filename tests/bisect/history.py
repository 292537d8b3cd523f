# SPDX-License-Identifier: GPL-2.0
"""A git history made from Debian's kernel source, with one slowdown in it.

Its rxe driver is only ever compiled, as a peer.
"""
import os
import subprocess
from functools import partial

from vm import cache, debian

# Code that the guest's kernel has no use for. Its Kconfig files stay.
UNUSED = ["*/Documentation/*.rst", "*/Documentation/*.yaml", "*/boot/dts/*",
          "*/tools/testing/*", "*/tools/perf/*",
          *(f"*/{folder}/*.[ch]" for folder in (
              "drivers/gpu", "drivers/media", "drivers/staging",
              "drivers/net/ethernet", "drivers/net/wireless", "drivers/iio",
              "drivers/scsi", "drivers/clk", "drivers/pinctrl", "sound/soc",
              "sound/pci"))]
CULPRIT = "net: poison the head of each new skb"
SLOW_FILE = "net/core/skbuff.c"
SLOW_CODE = """
static noinline void skb_poison_head(u8 *head, unsigned int size)
{
\tunsigned int pass, i;

\tfor (pass = 0; pass < 8; pass++)
\t\tfor (i = 0; i < size; i++)
\t\t\tWRITE_ONCE(head[i], 0x6b);
}
"""
TOPICS = {"mm": ["mm/mincore.c", "mm/msync.c", "mm/mprotect.c"],
          "fs": ["fs/sync.c", "fs/utimes.c", "fs/stack.c"],
          "lib": ["lib/sort.c", "lib/bsearch.c", "lib/hexdump.c"],
          "net": ["net/core/stream.c", "net/core/utils.c", "net/core/scm.c"]}


class History:
    def __init__(self, tree):
        self.tree = tree
        self.clock = 1_700_000_000

    def git(self, *args):
        self.clock += 60
        env = {f"GIT_{who}_{what}": value for who in ("AUTHOR", "COMMITTER")
               for what, value in (("NAME", "rxe-bisect test"),
                                   ("EMAIL", "test@example.invalid"),
                                   ("DATE", f"{self.clock} +0000"))}
        subprocess.run(["git", "-c", "core.looseCompression=0", "-c",
                        "gc.auto=0", *args], cwd=self.tree, check=True,
                       env={**os.environ, **env}, stdout=subprocess.DEVNULL)

    def edit(self, subject, name, change):
        path = self.tree / name
        path.write_text(change(path.read_text()))
        self.git("commit", "-m", subject, name)

    def remark(self, topic, index):
        name = TOPICS[topic][index]
        self.edit(f"{topic}: end {os.path.basename(name)} with a comment",
                  name, lambda text: text + "/* The end. */\n")

    def branch(self, name, start):
        self.git("switch", "-qc", name, start)

    def merge(self, into, name):
        self.git("switch", "-q", into)
        self.git("merge", "--no-ff", "-m", f"Merge branch '{name}'", name)


def plant(text):
    head, function = text.split("struct sk_buff *__alloc_skb(", 1)
    head, comment = head.rsplit("/**", 1)
    place = "\tprefetchw(data + "
    assert place in function
    function = function.replace(
        place, "\tskb_poison_head(data, SKB_WITH_OVERHEAD(size));\n" + place,
        1)
    return (f"{head}{SLOW_CODE}\n/**{comment}struct sk_buff *__alloc_skb("
            + function)


def fill(series, with_changes, tree):
    debian.unpack_source(series, tree, UNUSED)
    history = History(tree)
    history.git("init", "-qb", "main")
    history.git("add", "-f", ".")
    history.git("commit", "-m", f"Linux {series}, as Debian ships it")
    history.git("tag", "rc1")
    if not with_changes:
        return

    for topic in "mm", "fs":
        history.branch(topic, "rc1")
        for index in range(3):
            history.remark(topic, index)
        history.merge("main", topic)
    history.git("tag", "rc2")

    history.branch("skb", "rc1")
    history.remark("net", 0)
    history.edit(CULPRIT, SLOW_FILE, plant)
    history.remark("net", 1)
    history.branch("net", "rc1")
    history.remark("net", 2)
    history.merge("net", "skb")
    history.merge("main", "net")

    history.branch("lib", "rc2")
    history.edit("lib: break the build", "lib/sort.c",
                 lambda text: text + "#error\n")
    history.remark("lib", 1)
    history.edit("lib: mend the build", "lib/sort.c",
                 lambda text: text.removesuffix("#error\n"))
    history.remark("lib", 2)
    history.merge("main", "lib")
    history.git("tag", "rc3")


def repository(series):
    """Only 6.12's has more than the tag rc1: rc2, and rc3 which is slow."""
    key = cache.key(UNUSED, SLOW_CODE, TOPICS)
    return cache.entry(f"history/{series}-{key}",
                       partial(fill, series, series == "6.12"))
