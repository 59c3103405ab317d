import pytest
from learning_support import Repository

from pps_sync.projects.learning.concepts import MAX_RELATED


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path)


def test_python_package(repo):
    repo.learn({
        "src/farm/__init__.py": "from .plants import *\n",
        "src/farm/json.py": "def dumps(): ...\n",
        "src/farm/plants.py": '''
            """Things that grow."""
            MAX_AGE = 90
            class Plant:
                def water(self): ...
                def append(self): ...
            def sow(): ...
            ''',
        "src/farm/trees.py": '''
            import json
            import farm as f
            from .plants import Plant as Base

            class Tree(Base, dict[str, int], metaclass=type):
                @staticmethod
                async def pick(self, count: int = 1) -> list:  # slowly
                    """Take ripe fruit.

                    Not the green ones."""
                    def weigh(): ...
                    self.water(), weigh(), f.sow(), json.dumps(), [].append(1)
            ''',
    })  # fmt: skip
    assert repo.types() == {
        **dict.fromkeys(["dumps", "sow", "Tree.pick.weigh"], "function"),
        **dict.fromkeys(["Plant.water", "Plant.append", "Tree.pick"], "method"),
        **{"MAX_AGE": "constant", "Plant": "class", "Tree": "class"},
    }
    pick = repo["Tree.pick"]
    assert (pick.start, pick.end, pick.summary) == (7, 12, "Take ripe fruit.")
    assert pick.signature == "async def pick(self, count: int = 1) -> list"
    assert repo["src/farm/plants.py"].summary == "Things that grow."
    calls = {"Plant.water", "Tree.pick.weigh", "sow", "<json.dumps>"}
    assert repo.related("Tree.pick", "calls") == calls
    assert repo.related("Tree", "inherits") == {"Plant", "<dict>"}
    assert repo.related("Tree", "contains") == {"Tree.pick"}
    imports = {"<json>", "src/farm/__init__.py", "src/farm/plants.py"}
    assert repo.related("src/farm/trees.py", "imports") == imports


def test_javascript_with_require_and_prototypes(repo):
    repo.learn({
        "lib/soil.js": """
            /** Turns the soil. */
            const dig = (depth) => depth
            exports.rake = function rake() {}
            function Bed() {}
            Bed.prototype.weed = function () {}
            module.exports.Tool = class Tool { use = () => {} }
            """,
        "index.js": """
            const { dig, Tool } = require('./lib/soil')
            const soil = require('./lib/soil.js'), fs = require('fs')
            class Spade extends Tool { #lift() { dig(); soil.rake(); fs.rm(); this.use() } }
            """,
    })  # fmt: skip
    assert repo.types() == {
        **dict.fromkeys(["dig", "rake", "Bed"], "function"),
        **dict.fromkeys(["Bed.weed", "Tool.use", "Spade.#lift"], "method"),
        **{"Tool": "class", "Spade": "class"},
    }
    assert repo["dig"].summary == "Turns the soil."
    assert repo.related("Spade.#lift", "calls") == {"dig", "rake", "Tool.use", "<fs.rm>"}
    assert repo.related("index.js", "imports") == {"lib/soil.js", "<fs>"}


def test_typescript_and_tsx(repo):
    repo.learn({
        "src/kinds/index.ts": "export * from './fruit.js'\n",
        "src/kinds/fruit.ts": """
            export interface Ripe { since(): number }
            export enum Colour { Red }
            export type Id = string
            // One piece of fruit.
            export abstract class Fruit<T> implements Ripe { abstract since(): number }
            """,
        "src/Basket.tsx": """
            import { Fruit } from './kinds'
            class Pear extends Fruit<string> {}
            const Label = () => <b />
            export default function Basket() { new Pear(); return <div><Label /></div> }
            """,
    })  # fmt: skip
    assert repo.types() == {
        **{"Ripe": "interface", "Colour": "enum", "Id": "type", "Fruit": "class", "Pear": "class"},
        **{"Ripe.since": "method", "Fruit.since": "method"},
        **{"Label": "function", "Basket": "function"},
    }
    assert repo["Fruit"].summary == "One piece of fruit."
    assert repo.related("Pear", "inherits") == {"Fruit"}
    assert repo.related("Fruit", "inherits") == {"Ripe"}
    assert repo.related("Basket", "calls") == {"Pear", "Label"}


def test_go_module(repo):
    repo.learn({
        "go.mod": "module example.test/orchard\n",
        "errors/errors.go": "// Package errors is ours.\npackage errors\nfunc New() {}\n",
        "shed.go": """
            package main
            const Size = 3
            type Opener interface { Open() }
            type Door struct{}
            // Shed holds tools.
            type Shed[T any] struct { *Door; size int }
            func (d Door) Open() {}
            """,
        "main.go": """
            package main
            import ("errors"; ours "example.test/orchard/errors")
            func (s *Shed[T]) Enter() { s.Open(); errors.New(); ours.New() }
            """,
    })  # fmt: skip
    assert repo.types() == {
        **{"New": "function", "Size": "constant", "Opener": "interface"},
        **{"Door": "struct", "Shed": "struct"},
        **dict.fromkeys(["Opener.Open", "Door.Open", "Shed.Enter"], "method"),
    }
    assert repo["Shed"].summary == "Shed holds tools."
    assert repo["errors/errors.go"].summary == "Package errors is ours."
    assert repo.related("Shed", "contains") == {"Shed.Enter"}
    assert repo.related("Shed.Enter", "calls") == {"Door.Open", "New", "<errors.New>"}
    assert repo.related("main.go", "imports") == {"errors/errors.go", "<errors>"}


def test_rust_crate(repo):
    repo.learn({
        "src/lib.rs": """
            //! Keeps bees.
            mod hive;
            use crate::hive::{self as home, Hive};
            pub trait Hum { fn hum(&self); }
            fn start() { Hive::new(); home::smoke(); }
            """,
        "src/hive.rs": """
            use super::Hum;
            /// Where they live.
            #[derive(Debug)]
            pub struct Hive<T>(T);
            impl<T> Hive<T> { pub fn new() {} }
            impl<T> Hum for Hive<T> { fn hum(&self) { Self::new() } }
            pub fn smoke() {}
            macro_rules! buzz { () => {} }
            """,
    })  # fmt: skip
    assert repo.types() == {
        **{"Hum": "trait", "Hive": "struct", "buzz": "macro"},
        **{"start": "function", "smoke": "function"},
        **dict.fromkeys(["Hum.hum", "Hive.new", "Hive.hum"], "method"),
    }
    assert (repo["src/lib.rs"].summary, repo["Hive"].summary) == ("Keeps bees.", "Where they live.")
    assert repo.related("Hive", "inherits") == {"Hum"}
    assert repo.related("start", "calls") == {"Hive.new", "smoke"}
    assert repo.related("Hive.hum", "calls") == {"Hive.new"}


def test_java_packages(repo):
    repo.learn({
        "src/farm/base/Barn.java": "package farm.base; public class Barn { void open() {} }",
        "src/farm/Warm.java": "package farm; interface Warm { int DEGREES = 9; }",
        "src/farm/Stable.java": """
            package farm;
            import farm.base.Barn;
            import java.util.List;
            /**
             * Houses horses.
             */
            class Stable extends Barn implements Warm, Comparable<Stable> {
                enum Side { LEFT }
                Stable() { open(); new Barn(); List.of(); }
            }
            """,
    })  # fmt: skip
    assert repo.types() == {
        **{"Barn": "class", "Stable": "class", "Warm": "interface", "Stable.Side": "enum"},
        **{"Barn.open": "method", "Stable.Stable": "method", "Warm.DEGREES": "constant"},
    }
    assert repo["Stable"].summary == "Houses horses."
    assert repo.related("Stable", "inherits") == {"Barn", "Warm", "<Comparable>"}
    assert repo.related("Stable.Stable", "calls") == {"Barn.open", "Barn", "<List.of>"}


def test_c_whose_only_errors_are_macros(repo):
    repo.learn({
        "include/well.h": "typedef struct { int depth; } Well;\nint draw(Well *);\n"
        "#define DEEP 9\n",
        "well.c": """
            #include "well.h"
            static WELL_INLINE char *rope(void) { return 0; }
            int draw(Well *well) {
                EACH_BUCKET(well, bucket) { rope(); }
                return PICK(well, int, <);
            }
            """,
        "main.c": '#include <stdio.h>\n#include "well.h"\nint main(void) { draw(0); puts(""); }\n',
        "cut.c": "#include <stdio.h>\nint half(void) { if (1) {\n",
    })  # fmt: skip
    functions = dict.fromkeys(["rope", "draw", "main"], "function")
    assert repo.types() == {"Well": "struct", "DEEP": "macro", **functions}
    assert repo.snapshot.skipped == {"syntax_error": 1}
    assert repo["draw"].confidence < repo["main"].confidence
    assert repo.related("main", "calls") == {"draw", "<puts>"}
    assert repo.related("main.c", "imports") == {"include/well.h", "<stdio.h>"}


def test_cpp_class_split_over_header_and_source(repo):
    repo.learn({
        "mill.h": """
            class Wheel { public: void turn() {} };
            class MILL_API Mill : public Wheel {
              public:
                ~Mill() {}
                int &grind();
                bool operator==(const Mill &) const { return true; }
            };
            namespace flour { template <class T> T sift(T grain) { return grain; } }
            """,
        "mill.cpp": '#include "mill.h"\nint &Mill::grind() { turn(); flour::sift<int>(1); }\n',
    })  # fmt: skip
    assert repo.types() == {
        **{"Wheel": "class", "Mill": "class", "flour": "namespace", "flour.sift": "function"},
        **dict.fromkeys(["Wheel.turn", "Mill.~Mill", "Mill.grind", "Mill.operator=="], "method"),
    }
    assert repo.related("Mill", "inherits") == {"Wheel"}
    assert repo.related("Mill.grind", "calls") == {"Wheel.turn", "flour.sift"}


def test_code_nested_deeper_than_python_can_recurse(repo):
    repo.learn({"deep.js": "function f() {\n" * 1200 + "}\n" * 1200})
    assert len({concept.id for concept in repo.snapshot.concepts}) == 1201


def test_circular_imports_and_bases_end(repo):
    repo.learn({
        "a.py": "from b import *\nclass A(B):\n    def f(self): self.g(), f()\n",
        "b.py": "from a import *\nclass B(A): ...\n",
    })  # fmt: skip
    assert (repo.related("A", "inherits"), repo.related("B", "inherits")) == ({"B"}, {"A"})
    assert repo.related("A.f", "calls") == {"<f>"}


def test_a_long_list_of_calls_keeps_those_inside_the_repository(repo):
    calls = "".join(f"    outside{number}()\n" for number in range(60))
    repo.learn({"busy.py": f"def ours(): ...\ndef busy():\n{calls}    ours()\n"})
    assert len(repo.related("busy", "calls")) == MAX_RELATED["calls"]
    assert "ours" in repo.related("busy", "calls")


def test_values_and_default_passwords_are_not_stored(repo):
    repo.learn({
        "a.py": 'TOKEN = "tulip-1"\ndef enter(password="tulip-2"): ...\n',
        "a.js": 'const TOKEN = "tulip-3"\n',
        "a.c": '#define TOKEN "tulip-4"\n',
        "a.go": 'package a\nconst Token = "tulip-5"\n',
        "a.rs": 'const TOKEN: &str = "tulip-6";\n',
        "A.java": 'class A { static final String TOKEN = "tulip-7"; }\n',
    })  # fmt: skip
    assert sum(concept.name.lower() == "token" for concept in repo.snapshot.concepts) == 6
    assert "tulip" not in repr(repo.snapshot)


def test_c_with_conditionals_that_split_a_statement(repo):
    repo.learn(
        {
            "pump.h": "void PUMP_INTERNAL prime(int depth);\n",
            "pump.c": """
                #if 0
                int retired(void) { return 0; }
                #endif
                int PUMP_API draw(int depth) {
                #ifdef DEEP
                    if (depth > 9) {
                #else
                    if (depth > 3) {
                #endif
                        return lift(depth);
                    }
                    return 0;
                }
                #ifdef WINDY
                int by_wind(void) { return 1; }
                #else
                int by_hand(void) { return 2; }
                #endif
            """,
            "valve.cc": """
                #include "pump.h"
                WARNINGS_OFF_()
                void Valve::shut() LOCKS_EXCLUDED_(mutex_) {}
            """,
        }
    )
    assert set(repo.types()) == {"draw", "by_wind", "by_hand", "Valve.shut"}
    assert (repo["draw"].start, repo["draw"].end) == (4, 13)
    assert repo.snapshot.skipped == {}


def test_a_rust_traits_associated_type(repo):
    repo.learn({"lib.rs": "trait Picker { type Fruit; }\n"})
    assert repo.types() == {"Picker": "trait", "Picker.Fruit": "type"}
