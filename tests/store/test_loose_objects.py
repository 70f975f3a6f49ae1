import os

import pytest
from pygit2.enums import ObjectType


@pytest.fixture
def store(world):
    return world.memory().open(create=True).store


def test_git_reads_what_is_written_however_many_at_once(world, store):
    contents = [os.urandom(size) for size in range(0, 100_000, 1000)]
    with store.objects.together():
        names = [store.objects.write(ObjectType.BLOB, data) for data in contents * 2]
    assert [store.read_blob(name) for name in names] == contents * 2
    assert [int(world.git("cat-file", "-s", name)) for name in names[:3]] == [0, 1000, 2000]
    world.check_sound()


def test_a_failure_leaves_no_object_and_no_open_file(world, store):
    open_before = len(os.listdir("/dev/fd"))
    with pytest.raises(KeyError), store.objects.together():
        name = store.objects.write(ObjectType.BLOB, b"half done")
        raise KeyError
    assert len(os.listdir("/dev/fd")) <= open_before
    assert (store.has(name), list(store.git_dir.glob("objects/tmp_*"))) == (False, [])
