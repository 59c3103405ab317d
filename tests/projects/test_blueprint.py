"""Blueprints and patterns of small repositories, parsed for real."""

import json

import pytest
from learning_support import Repository
from support import write

from pps_sync.projects.learning.blueprint.overview import make_blueprint
from pps_sync.projects.learning.learn import learn_repository
from pps_sync.projects.learning.patterns import find_patterns

HARBOUR = {
    "pyproject.toml": """
        [project]
        dependencies = ["flask>=3", "tidetables[uk] ~= 1.0", "click"]
        scripts = {harbour = "harbour.console:run"}
        [dependency-groups]
        dev = ["pytest", "linty", {include-group = "docs"}]
    """,
    "src/harbour/__init__.py": "",
    "src/harbour/console.py": "import click\ndef run(): pass\n",
    "src/harbour/site.py": "from flask import Flask\napp = Flask(__name__)\n",
    "src/harbour/auth/__init__.py": "",
    "src/harbour/auth/tokens.py": "def make_token(): pass\ndef check_token(): pass\n",
    "src/harbour/routes/berths.py": (
        "import flask\nfrom harbour.auth.tokens import check_token\n"
        "def list_berths(): pass\ndef book_berth(): pass\ndef oddOne(): pass\n"
        "class FullError(Exception): pass\nclass TideError(Exception): pass\n"
        "class FeeError(Exception): pass\n"
    ),
    "tests/test_tokens.py": "import pytest\ndef test_expiry(): pass\n",
    "examples/demo.py": "import django\ndef main(): pass\n",
    "examples/requirements.txt": "django\n",
}


@pytest.fixture
def learn(tmp_path):
    def learn(files):
        for path, text in files.items():
            write(tmp_path / "repo", path, text)
        options = {"project": "p", "device": "d", "previous": None, "now": 1}
        return learn_repository(tmp_path / "repo", cache=tmp_path / "cache", **options).snapshot

    return learn


def entries(snapshot):
    return {(e.type, e.file, e.framework) for e in snapshot.blueprint.entry_points}


def test_a_python_service_with_a_command(learn):
    snapshot = learn(HARBOUR)
    blueprint = snapshot.blueprint
    assert set(blueprint.stack) == {"Python", "Flask", "Click", "pytest", "tidetables"}
    assert entries(snapshot) == {
        ("cli", "src/harbour/console.py", "Click"),
        ("api", "src/harbour/site.py", "Flask"),
    }
    directories = {d.path: (d.type, d.file_count) for d in blueprint.key_directories}
    assert directories["src/harbour/auth"] == ("auth", 2)
    assert directories["tests"] == ("tests", 1)
    auth = next(feature for feature in blueprint.features if feature.name == "auth")
    assert auth.primary_files[0] == "src/harbour/auth/tokens.py"
    assert auth.related_files == ["src/harbour/routes/berths.py", "tests/test_tokens.py"]
    assert "API service (Flask)" in blueprint.architecture


def test_patterns_are_counted_from_the_code(learn):
    patterns = {p.content["description"]: p for p in learn(HARBOUR).patterns}
    naming = patterns["Python function names are snake_case"]
    assert (naming.frequency, naming.content["out_of"]) == (4, 5)
    assert 0.5 < naming.confidence < 0.8
    assert "make_token" in naming.examples[0]
    assert "Python function names are camelCase" not in patterns
    assert patterns["Python types of one role end in `Error`"].frequency == 3
    assert patterns["Python tests are kept apart in `tests/`"].examples == ["tests/test_tokens.py"]
    assert "Python tests use pytest" in patterns


def test_the_order_of_listing_changes_nothing(learn, tmp_path):
    concepts, files, repo = learn(HARBOUR).concepts, list(HARBOUR), tmp_path / "repo"
    backwards = files[::-1], concepts[::-1]
    assert make_blueprint(repo, files, concepts) == make_blueprint(repo, *backwards)
    assert find_patterns(files, concepts) == find_patterns(*backwards)


JAVA = "package com.example;\npublic class App { public static void main(String[] a) {} }\n"
APP = "src/main/java/com/example/App.java"


@pytest.mark.parametrize(
    ("files", "stack", "entry"),
    [
        (
            {
                "package.json": json.dumps({"main": "dist/index.js", "dependencies": {"ky": "1"}}),
                "src/index.ts": "import express from 'express';\nconst app = express();\n",
            },
            {"TypeScript", "Express", "Node.js", "ky"},
            ("api", "src/index.ts", "Express"),
        ),
        (
            {
                "go.mod": "module a.example/x\nrequire (\n github.com/spf13/cobra v1.8.0\n"
                " b.example/y v1.0.0 // indirect\n)\n",
                "cmd/x/main.go": 'package main\nimport "github.com/spf13/cobra"\nfunc main() {}\n',
            },
            {"Go", "Cobra", "Go modules"},
            ("cli", "cmd/x/main.go", "Cobra"),
        ),
        (
            {"Cargo.toml": '[dependencies]\nserde = "1"\n', "src/lib.rs": "pub fn tide() {}\n"},
            {"Rust", "Serde", "Cargo"},
            ("library", "src/lib.rs", None),
        ),
        (
            {
                "pom.xml": '<project xmlns="urn:pom"><dependencies><dependency><groupId>junit'
                "</groupId><artifactId>junit</artifactId></dependency></dependencies></project>",
                APP: JAVA,
            },
            {"Java", "JUnit", "Maven"},
            ("cli", APP, None),
        ),
        (
            {"build.gradle.kts": 'implementation("org.hibernate:core:6")', APP: JAVA},
            {"Java", "Hibernate", "Gradle"},
            ("cli", APP, None),
        ),
        (
            {
                "CMakeLists.txt": "find_package(ZLIB)\nadd_library(tide STATIC tide.c)\n",
                "tide.c": "int tide(void) { return 1; }\n",
            },
            {"C", "CMake", "ZLIB"},
            ("library", "tide.c", None),
        ),
        (
            {
                "setup.cfg": "[options]\ninstall_requires =\n  numpy>=2\n"
                "[options.entry_points]\nconsole_scripts =\n  tide = tide:go\n",
                "requirements.txt": "-r base.txt\nhttps://u:hush@x.example/a.whl\nmoon==1 # why\n",
                "tide.py": "def go(): pass\n",
            },
            {"Python", "NumPy", "setuptools", "moon"},
            ("cli", "tide.py", None),
        ),
    ],
)
def test_each_kind_of_manifest(learn, files, stack, entry):
    snapshot = learn(files)
    assert set(snapshot.blueprint.stack) == stack
    assert entries(snapshot) == {entry}


def test_broken_manifests_stop_nothing(learn, caplog):
    broken = {
        "pyproject.toml": "project = 3",
        "package.json": '{"main": 7}',
        "web/package.json": "[" * 5000,
        "Cargo.toml": b"\xff\x00\x00[",
        "pom.xml": "<project>",
        "setup.cfg": "no section",
    }
    snapshot = learn(broken | {"requirements.txt": "flask", "pkg/__main__.py": "print(1)\n"})
    assert snapshot.blueprint.stack == ["Python", "Flask"]
    assert entries(snapshot) == {("cli", "pkg/__main__.py", None)}
    assert all(f"{path} cannot be read" in caplog.text for path in broken)


def test_key_directories_are_the_packages_and_not_all_their_tests(tmp_path):
    repo, packages = Repository(tmp_path), ("components", "flows", "paths", "tools", "trees")
    files = ("a.py", "tests/test_a.py")
    repo.learn({f"graphs/{name}/{file}": "x = 1\n" for name in packages for file in files})
    plan = repo.snapshot.blueprint
    types = [directory.type for directory in plan.key_directories]
    assert types == ["source"] * 6 + ["tests"] * 3
    assert plan.architecture == "Python code"


@pytest.mark.parametrize(
    ("manifest", "text", "file", "code"),
    [
        ("package.json", "{}", "index.js", "exports.a = 1\n"),
        ("go.mod", "module git.example/wick/tides/v2\n", "tides.go", "package tides\n"),
    ],
)
def test_a_librarys_entry_point_by_convention(tmp_path, manifest, text, file, code):
    repo = Repository(tmp_path)
    repo.learn({manifest: text, file: code})
    assert [(e.type, e.file) for e in repo.snapshot.blueprint.entry_points] == [("library", file)]
