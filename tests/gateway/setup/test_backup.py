import io
import json
import shutil
import tarfile

import pytest

from gateway.home import Home


@pytest.mark.databases
async def test_a_backup_made_while_running_brings_everything_back(world, owner, tmp_path):
    file, notes = str(tmp_path / "backup.tar.gz"), tmp_path / "notes"
    await world.restart(agents={"main": {"workspace": str(notes)}})
    (notes / "MEMORY.md").write_text("likes ferns")
    (notes / "latest").symlink_to("MEMORY.md")
    world.write("flows/numbers.sh", "#!/bin/sh\n").chmod(0o755)
    await owner.says("/remind 10m water the ferns")
    assert (await world.cli("backup", file)).code == 0
    assert (tmp_path / "backup.tar.gz").stat().st_mode & 0o777 == 0o600
    assert "exists" in (await world.cli("backup", file)).err
    await owner.says("/remind 5m made after the backup")
    world.write("flows/later.txt", "later")

    assert "running" in (await world.cli("restore", file, "--force")).err
    await world.stop()
    assert "--force" in (await world.cli("restore", file)).err
    shutil.rmtree(notes)
    result = await world.cli("restore", file, "--force")
    assert result.code == 0, result.err

    assert (notes / "latest").is_symlink() and (notes / "latest").read_text() == "likes ferns"
    assert (world.home.root / "flows/numbers.sh").stat().st_mode & 0o100
    [aside] = world.home.root.glob("before-restore-*")
    assert (aside / "flows/later.txt").exists() and any(aside.glob("*.db"))
    assert not (world.home.root / "flows/later.txt").exists()
    await world.start()
    await world.advance(minutes=10)
    [reminder] = owner.new_replies()
    assert "water the ferns" in reminder


async def test_a_backup_moves_between_databases_and_spares_what_is_in_use(
    stopped, postgres_url, tmp_path
):
    file, notes = str(tmp_path / "backup.tar.gz"), tmp_path / "notes"
    stopped.configure(agents={"main": {"workspace": str(notes)}})
    notes.mkdir()
    (notes / "MEMORY.md").write_text("then")
    await stopped.cli("cron", "add", "--every", "1h", "--text", "stretch")
    stopped.configure(model={"api_key": "${SET_BY_THE_SERVICE}"})
    assert (await stopped.cli("backup", file)).code == 0
    (notes / "MEMORY.md").write_text("now")

    stopped.home = Home(tmp_path / "second")
    result = await stopped.cli("restore", file, "--database", postgres_url)
    assert "was not restored" in result.out and (notes / "MEMORY.md").read_text() == "now"
    assert [p.read_text() for p in stopped.home.root.glob("restored-*/MEMORY.md")] == ["then"]
    assert (await stopped.cli("backup", file, "--force")).code == 0

    stopped.home = Home(tmp_path / "third")
    assert "--database" in (await stopped.cli("restore", file)).err
    assert (await stopped.cli("restore", file, "--database", "sqlite")).code == 0
    stopped.configure(model={"api_key": "model-secret"})
    assert [job["text"] for job in (await stopped.cli("cron", "list", "--json")).json] == [
        "stretch"
    ]


def repacked(whole, name, content=b"", link=None, listed=False):
    """The archive with one member added or replaced."""
    result = io.BytesIO()
    with tarfile.open(fileobj=io.BytesIO(whole)) as old, tarfile.open(None, "w:gz", result) as new:
        for member in old:
            data = old.extractfile(member).read() if member.isfile() else b""
            if member.name == "manifest.json" and listed:
                manifest = json.loads(data)
                manifest["entries"][name] = f"link to {link}"
                member.size = len(data := json.dumps(manifest).encode())
            if member.name != name:
                new.addfile(member, io.BytesIO(data))
        member = tarfile.TarInfo(name)
        member.size = len(content)
        if link:
            member.type, member.linkname = tarfile.SYMTYPE, link
        new.addfile(member, io.BytesIO(content))
    return result.getvalue()


async def test_a_damaged_or_altered_archive_changes_nothing(stopped, tmp_path):
    file, elsewhere = tmp_path / "backup.tar.gz", tmp_path / "elsewhere"
    await stopped.cli("backup", str(file))
    stopped.home.in_use()
    whole, before = file.read_bytes(), sorted(stopped.home.root.rglob("*"))
    for bad in (
        b"",
        b"plain text",
        whole[:-4],
        whole[:300] + b"\0" * 20 + whole[320:],
        repacked(whole, "home/config.toml", b"# altered"),
        repacked(whole, "manifest.json", b"[1]"),
        repacked(whole, "home/extra.txt"),
        repacked(whole, "../../elsewhere"),
        repacked(whole, str(elsewhere)),
        repacked(whole, "home/config.toml", link=str(elsewhere), listed=True),
    ):
        file.write_bytes(bad)
        result = await stopped.cli("restore", str(file), "--force")
        assert (result.code, "Nothing changed" in result.err) == (1, True)
        assert sorted(stopped.home.root.rglob("*")) == before and not elsewhere.exists()
