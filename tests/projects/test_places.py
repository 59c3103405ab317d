"""A directory stays one project, and unrelated directories never share one. Git is real."""

import os
import shutil
import subprocess
from contextlib import ExitStack
from itertools import count

import pytest
from support import jsonl, tree, write

from pps_sync import Memory
from pps_sync.agents.capture.places import Places
from pps_sync.errors import InvalidInput, NotFound
from pps_sync.store.learned import project_names

pytestmark = pytest.mark.usefixtures("fake_model")
KILN = "git@git.example:team/kiln.git"
STARTER, ACME, BOLT = (
    f"git@git.example:{n}.git" for n in ("kit/starter", "acme/site", "bolt/shop")
)
sessions = count()


def git(where, *args):
    who = ["-c", "user.name=Wick", "-c", "user.email=wick@observatory.example"]
    env = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_ALLOW_PROTOCOL": "file"}
    subprocess.run(
        ["git", *who, *map(str, args)], cwd=where, env=env, check=True, capture_output=True
    )


def plain(path):
    path.mkdir(parents=True, exist_ok=True)
    return path


def repo(path, remote=None, *, commit=True):
    git(plain(path), "init")
    if commit:
        git(path, "commit", "--allow-empty", "-m", f"Begin {next(sessions)}")
    if remote:
        git(path, "remote", "add", "origin", remote)
    return path


def clone(source, path, remote=None):
    git(source, "clone", source, path)
    git(path, "remote", *(["set-url", "origin", remote] if remote else ["remove", "origin"]))
    return path


@pytest.fixture
def user(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(plain(tmp_path / "user")))
    return tmp_path / "user"


@pytest.fixture
def devices(tmp_path, user):
    with ExitStack() as stack:
        for name in "ab":
            Memory.init(tmp_path / name, home=tmp_path / f"{name}-home")
        yield [stack.enter_context(Memory(tmp_path / n, home=tmp_path / f"{n}-home")) for n in "ab"]


def meet(a, b):
    for source, target in ((a, b), (b, a)):
        for file in source.folder.glob(f"memory/log/*.{source.status().device}.jsonl"):
            shutil.copy(file, plain(target.folder / "memory/log"))
        for file in source.folder.glob("projects/*/lessons/*.md"):
            shutil.copy(file, plain(target.folder / file.parent.relative_to(source.folder)))
        target.index(vectors=False)


def talk(memory, directory, text="The glaze cracked"):
    """Say something in a directory, and give its project."""
    memory.capture.prompt(text, session=f"s{next(sessions)}", cwd=directory)
    return memory.capture.project(directory)


def said(memory, project):
    hits = memory.search("glaze", project=project, mode="keyword", kind="message")
    return sorted(hit.text for hit in hits)


@pytest.mark.parametrize("commit", [True, False])
def test_a_checkout_stays_as_its_remote_and_its_folder_change(memory, user, commit):
    kiln = plain(user / "kiln")
    assert talk(memory, kiln) == "kiln"
    assert talk(memory, repo(kiln, commit=commit)) == "kiln"
    for change in (
        ["add", "origin", KILN],
        ["set-url", "origin", "https://other.example/guild/oven"],
        ["rename", "origin", "upstream"],
        ["remove", "upstream"],
    ):
        git(kiln, "remote", *change)
        assert memory.capture.project(kiln) == talk(memory, kiln) == "kiln"
    assert talk(memory, kiln.rename(user / "moved")) == "kiln"
    assert memory.projects.names() == ["kiln"]
    assert memory.projects.find("team--kiln") == memory.projects.find("oven") == "kiln"


def test_another_device_knows_a_clone_by_any_remote_or_by_its_first_commit(devices, user):
    a, b = devices
    kiln, wheel = repo(user / "kiln"), repo(user / "wheel")
    talk(a, kiln), talk(a, wheel)
    git(kiln, "remote", "add", "origin", KILN)
    talk(a, kiln)
    meet(a, b)
    assert talk(b, clone(kiln, user / "b1", "https://git.example/Team/Kiln")) == "kiln"
    assert talk(b, clone(kiln, user / "b2", "git@ssh-alias:team/kiln")) == "kiln"
    assert talk(b, clone(wheel, user / "b3")) == "wheel"


def test_unrelated_directories_of_one_name_stay_apart(memory, user):
    starter = repo(user / "starter")
    alike = [
        repo(user / "1/api"),
        repo(user / "2/api"),
        repo(user / "3/api", commit=False),
        plain(user / "4/api"),
        plain(user / "5/api"),
        repo(user / "6/api", "git@one.example:team/api"),
        repo(user / "7/api", "git@two.example:team/api"),
        clone(starter, user / "8/api"),
        clone(starter, user / "9/api"),
        clone(starter, user / "10/api", "git@one.example:north/api"),
        clone(starter, user / "11/api", "git@one.example:south/api"),
    ]
    names = [talk(memory, directory) for directory in alike]
    assert len(set(names)) == len(alike)
    assert (names[0], names[5]) == ("api", "team--api")
    assert [memory.capture.project(directory) for directory in alike] == names


def set_remote(checkout, remote):
    git(checkout, "remote", *(["set-url", "origin", remote] if remote else ["remove", "origin"]))


@pytest.mark.parametrize("is_local", [False, True])
@pytest.mark.parametrize("is_kept", [False, True])
@pytest.mark.parametrize("new_remote", [ACME, None])
def test_a_starter_that_a_project_has_left_brings_it_no_other_clone(
    devices, user, is_local, is_kept, new_remote
):
    a, b = devices
    starter = repo(user / "starter", STARTER)
    origin = starter if is_local else STARTER
    if is_kept:
        talk(a, starter, "Hello")
    acme = clone(starter, user / "acme", origin)
    first = talk(a, acme, "glaze one")
    set_remote(acme, new_remote)
    assert talk(a, acme, "glaze for Acme") == first
    meet(a, b)
    names = {first}
    for device, name in ((a, "bolt"), (a if is_local else b, "cog")):
        later = clone(starter, user / name, origin)
        project = talk(device, later, f"glaze for {name}")
        assert project not in names
        if is_kept:
            talk(a, starter, "Hello again")
        set_remote(later, f"git@git.example:{name}/shop.git")
        assert talk(device, later, "Hello") == project
        assert said(device, project) == [f"glaze for {name}"]
        names.add(project)
        meet(a, b)
    assert said(a, first) == said(b, first) == ["glaze for Acme", "glaze one"]


@pytest.mark.parametrize("steps", [[BOLT], [None, BOLT]])
def test_clones_of_a_starter_part_when_they_take_different_remotes(memory, user, steps):
    starter = repo(user / "starter")
    acme, bolt = (clone(starter, user / name, STARTER) for name in ("acme", "bolt"))
    first = talk(memory, acme, "Hello")
    assert talk(memory, bolt, "Hello") == first
    set_remote(acme, ACME)
    talk(memory, acme, "glaze for Acme")
    for remote in steps:
        git(bolt, "config", "remote.origin.url", remote or "")
        talk(memory, bolt, "Hello")
    assert talk(memory, bolt, "glaze for Bolt") == "bolt--shop"
    assert talk(memory, acme, "Hello") == first
    assert said(memory, "bolt--shop") == ["glaze for Bolt"]


def test_the_clones_of_a_renamed_repository_stay_one_project(devices, user):
    a, b = devices
    here = repo(user / "kiln", KILN)
    there, renamed = clone(here, user / "there", KILN), "git@git.example:guild/oven.git"
    talk(a, here), talk(b, there), meet(a, b)
    set_remote(here, renamed)
    talk(a, here), meet(a, b)
    assert talk(b, there) == "team--kiln"
    unseen = clone(here, user / "unseen", KILN)  # it might be a new clone of a starter
    assert talk(b, unseen) != "team--kiln"
    for checkout in (there, unseen):
        set_remote(checkout, renamed)
        assert talk(b, checkout) == "team--kiln"
    assert b.projects.names() == ["team--kiln"]


def test_a_new_remote_counts_though_an_older_transcript_is_the_first_to_show_it(memory, user):
    starter = repo(user / "starter")
    acme = clone(starter, user / "acme", STARTER)
    first = talk(memory, acme)
    set_remote(acme, ACME)
    line = {"type": "user", "uuid": "u", "sessionId": "old", "cwd": str(acme)}
    line |= {"timestamp": "2025-03-02T10:00:00Z", "message": {"content": "glaze for Acme"}}
    transcript = write(user, "old.jsonl", jsonl(line))
    assert memory.capture.replies(session="old", transcript=transcript)
    assert memory.capture.replies(session="old", transcript=transcript) == []
    assert talk(memory, clone(starter, user / "bolt", STARTER)) != first


def test_a_remote_that_is_set_back_counts_again(memory, user):
    kiln = repo(user / "kiln", KILN)
    for remote in (KILN, ACME, KILN):
        set_remote(kiln, remote)
        talk(memory, kiln)
    assert talk(memory, clone(kiln, user / "second", KILN)) == "team--kiln"


def test_one_import_keeps_directories_of_one_name_apart(memory, user):
    places = Places(memory._store)
    directories = [repo(user / "1/api"), repo(user / "2/api"), user / "3/api", user / "4/api"]
    assert len({places.of(directory, True).project for directory in directories}) == 4


def test_a_new_repository_at_an_old_path_is_a_new_project(memory, user):
    first = talk(memory, repo(user / "scratch", KILN))
    (user / "scratch").rename(user / "deleted")
    assert talk(memory, repo(user / "scratch")) != first


def test_a_remote_set_by_mistake_joins_nothing(memory, user):
    kiln, wheel = repo(user / "kiln", KILN), repo(user / "wheel")
    talk(memory, kiln), talk(memory, wheel)
    git(wheel, "remote", "add", "origin", KILN)
    assert (talk(memory, wheel), talk(memory, kiln)) == ("wheel", "team--kiln")


@pytest.mark.parametrize("remote", [KILN, None])
def test_devices_that_meet_one_repository_while_apart_converge(devices, user, remote):
    a, b = devices
    here = repo(user / "kiln")
    there = clone(here, user / "oven", remote)
    assert talk(a, here, "glaze one") != talk(b, there, "glaze two")
    meet(a, b)
    assert a.capture.project(here) == b.capture.project(there) == "kiln"
    assert said(a, "kiln") == said(b, "kiln") == ["glaze one", "glaze two"]


def test_devices_that_gave_one_name_to_two_repositories_part_them(devices, user):
    a, b = devices
    north, south = repo(user / "north/api"), repo(user / "south/api")
    assert talk(a, north, "glaze north") == talk(b, south, "glaze south") == "api"
    meet(a, b)
    other = talk(b, south, "glaze south again")
    assert talk(b, clone(north, user / "copy"), "glaze north again") == "api" != other
    meet(a, b)
    b.rebuild()
    for device in devices:
        assert said(device, "api") == ["glaze north", "glaze north again"]
        assert said(device, other) == ["glaze south", "glaze south again"]


def test_names_from_before_any_claim_go_to_the_repository(memory, user):
    memory._store.events.append([{"kind": "message", "text": "glaze of old", "project": "api"}])
    assert talk(memory, plain(user / "Downloads/api"), "glaze elsewhere") != "api"
    assert talk(memory, repo(user / "api"), "glaze now") == "api"
    assert said(memory, "api") == ["glaze now", "glaze of old"]


def test_projects_joined_before_any_claim_keep_their_repositories(memory, user):
    old = [{"kind": "message", "text": "glaze", "project": name} for name in ("kiln", "wheel")]
    memory._store.events.append(old)
    memory.projects.rename("kiln", "wheel")
    kiln, wheel = repo(user / "kiln"), repo(user / "wheel")
    assert {talk(memory, one) for one in (kiln, kiln, wheel, wheel)} == {"wheel"}
    assert "wheel" not in {talk(memory, repo(user / "other" / name)) for name in ("kiln", "wheel")}


def test_a_project_known_only_from_capture_is_listed_and_asked(memory, user):
    talk(memory, repo(user / "kiln", KILN))
    assert memory.projects.names() == ["team--kiln"]
    assert memory.projects.show("kiln").remote == "git.example/team/kiln"
    assert memory.projects.where("glaze", project="kiln") == []


def test_a_plain_folder_is_a_project_but_where_apps_start_is_not(memory, user, monkeypatch):
    repo(user)  # dotfiles
    for nowhere in (user, user.parent, user.anchor, "/home/bram", "C:\\Windows\\System32", ""):
        assert Places(memory._store).of(nowhere).project is None
    monkeypatch.chdir(plain(user / "Documents/thesis"))
    assert memory.remember("Anywhere").project is None
    talk(memory, user / "Documents")
    assert talk(memory, user / "Documents/thesis") == memory.remember("Here").project == "thesis"
    chapter = Places(memory._store).of(plain(user / "Documents/thesis/one"))
    assert (chapter.project, chapter.around) == ("one", ("thesis",))


def test_a_submodule_has_the_project_around_it_and_a_nested_clone_has_not(memory, user):
    kiln = repo(user / "kiln", KILN)
    git(kiln, "submodule", "add", repo(user / "cones"), "parts/cones")
    places = Places(memory._store)
    cones = places.of(kiln / "parts/cones")
    assert (cones.project, cones.around) == ("cones", ("team--kiln",))
    assert places.of(repo(kiln / "stray")).around == ()


def test_a_conversation_stays_in_the_repository_that_it_entered(memory, user):
    work, kiln, wheel = plain(user / "work"), repo(user / "work/kiln"), repo(user / "work/wheel")
    path = [user, work, plain(work / "notes"), kiln, "", work, user, wheel]
    followed = Places(memory._store).follow(map(str, path))
    assert [place.project for place in followed] == [None, *["work"] * 2, *["kiln"] * 4, "wheel"]


def test_asking_writes_nothing_and_runs_git_once(memory, user, folder, monkeypatch):
    kiln, before = repo(user / "kiln", KILN), tree(folder)
    assert memory.capture.project(kiln) == "team--kiln"
    monkeypatch.delattr(subprocess, "Popen")
    assert memory.projects.at(kiln) == "team--kiln"
    assert memory.search("glaze", project=kiln, mode="keyword") == []
    assert tree(folder) == before


def test_everything_follows_a_rename_and_a_join(devices, user):
    a, b = devices
    kiln, wheel = repo(user / "kiln", KILN), repo(user / "wheel")
    talk(a, kiln, "glaze one"), talk(b, wheel, "glaze two")
    (kiln / "fire.py").write_text("def fire(): ...\n")
    a.projects.learn(kiln)
    a.projects.decide("cone", "Six", project=kiln)
    a.projects.start_session("Bisque", tasks=["Load"], project=kiln)
    a.remember("Fire on Fridays", project=kiln)
    before = tree(a.folder)
    assert not a.projects.rename("kiln", "pottery").joined
    assert all(tree(a.folder)[path].startswith(data) for path, data in before.items())
    meet(a, b)
    assert a.projects.rename(wheel, "pottery").joined
    talk(b, wheel, "glaze three")  # under the old name, as b has not heard
    meet(a, b)
    assert a.projects.names() == b.projects.names() == ["pottery"]
    for name in ("pottery", "team--kiln", "wheel", kiln):
        assert said(a, name) == said(b, name) == ["glaze one", "glaze three", "glaze two"]
    a.index()
    assert {hit.project for hit in a.search("glaze", project="pottery", mode="vector")} == {
        "pottery"
    }
    assert [kept.project for kept in b.remembered.list(project="wheel")] == ["pottery"]
    assert a.projects.decide("cone", "Ten", project=wheel).earlier[0].value == "Six"
    assert a.projects.update_session(done=["Load"], project="pottery").feature == "Bisque"
    assert len(a.projects.sessions(project="pottery")) == 1
    assert a.projects.show(wheel).learned
    assert a.projects.learn(kiln).project == "pottery"
    a.projects.rename("pottery", "wheel")
    assert a.projects.names() == [talk(a, kiln)] == ["wheel"]


def test_a_rename_that_is_unclear_changes_nothing(memory, user, folder):
    talk(memory, repo(user / "kiln")), talk(memory, repo(user / "wheel"))
    memory.projects.rename("kiln", "oven")
    before = tree(folder)
    with pytest.raises(NotFound, match="oven, wheel"):
        memory.projects.rename("klin", "x")
    with pytest.raises(InvalidInput, match="former name of oven"):
        memory.projects.rename("wheel", "kiln")
    for old, new in (("wheel", " "), ("", "x")):
        with pytest.raises(InvalidInput, match="blank"):
            memory.projects.rename(old, new)
    assert tree(folder) == before


def test_a_lesson_that_holds_everywhere_is_no_project(memory):
    memory.lessons.add("Always wear gloves at the kiln.", everywhere=True)
    memory.projects.decide("glaze", "celadon", project="kiln")
    assert project_names(memory._store) == memory.projects.names() == ["kiln"]
