import os

import pytest

from torsor.core.errors import FileError
from torsor.core.files import atomic_write, check_writable, read_bytes


def test_reading_up_to_a_limit(tmp_path):
    (tmp_path / "file").write_bytes(b"1234")
    assert read_bytes(tmp_path / "file", limit=4) == b"1234"
    with pytest.raises(FileError, match="larger than the limit"):
        read_bytes(tmp_path / "file", limit=3)


@pytest.mark.parametrize(("path", "message"), [("no/such", "cannot read"), (3, "got int"), ("a\0b", "NUL")])
def test_what_cannot_be_read(path, message):
    with pytest.raises(FileError, match=message):
        read_bytes(path)


def test_destinations_are_checked(tmp_path):
    check_writable(tmp_path / "new")
    with pytest.raises(FileError, match="it is a folder"):
        check_writable(tmp_path)
    with pytest.raises(FileError, match="does not exist"):
        check_writable(tmp_path / "no" / "new")
    assert not list(tmp_path.iterdir())


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def write_half():
        with atomic_write(tmp_path / "file") as file:
            file.write(b"half")
            raise KeyboardInterrupt

    (tmp_path / "file").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes, and links need a privilege")
def test_a_write_follows_a_link_and_keeps_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_bytes(b"old")
    target.chmod(0o640)
    link.symlink_to(target)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert target.read_bytes() == b"new"
    assert target.stat().st_mode & 0o777 == 0o640


def test_a_read_only_file_is_not_replaced(tmp_path):
    (path := tmp_path / "file").write_bytes(b"old")
    path.chmod(0o444)
    with pytest.raises(FileError, match="the file is read-only"):
        check_writable(path)
    with pytest.raises(FileError, match="the file is read-only"), atomic_write(path) as file:
        file.write(b"new")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


def test_a_failed_write_is_a_file_error(tmp_path):
    with pytest.raises(FileError, match="cannot write"), atomic_write(tmp_path / "no" / "file"):
        pass


@pytest.mark.parametrize(("name", "message"), [("", "is empty"), ("new/", "is a folder")])
def test_a_destination_needs_a_file_name(tmp_path, monkeypatch, name, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileError, match=message):
        check_writable(name)
    with pytest.raises(FileError, match=message), atomic_write(name):
        pass
    assert not list(tmp_path.iterdir())
