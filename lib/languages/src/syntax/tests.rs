use std::sync::Arc;

use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use lsphook_workspace::files::tree::Index;

use super::*;

fn path(name: &str) -> AbsPath {
    AbsPath::new("/project").unwrap().join(name)
}

fn source(name: &str, text: &str) -> Arc<Source> {
    Source::new(path(name), Text::new(text.to_owned()))
}

/// The text with `_` for each comment and each run of a string.
fn code(name: &str, text: &str) -> String {
    let source = source(name, text);
    let edits: Vec<_> =
        source.facts().regions.iter().map(|(range, _)| Edit::replace(range.clone(), "_")).collect();
    apply(text, &edits).unwrap()
}

#[test]
fn comments_and_strings_are_told_from_code() {
    assert_eq!(code("a.py", "a('#', f'{b} {{c}}') # d\n'''e\n'f'''\n"), "a(_, _{b}_) _\n_\n");
    assert_eq!(code("a.ts", "a(/'/, `b${c('x')}`) / d /* e */"), "a(_, _${c(_)}_) / d _");
    assert_eq!(code("a.tsx", "<p>src/*</p>;\narea(); /** b */"), "<p>_</p>;\narea(); _");
    assert_eq!(
        code("a.vue", "<p>it's</p><script>a('b')</script>"),
        "<p>it's</p><script>a(_)</script>"
    );
    assert_eq!(
        code("a.rs", "fn f<'a>(x: &'a u8) { g('\"', r#\"\"\"#) } /// c\n"),
        "fn f<'a>(x: &'a u8) { g(_, _) } _\n"
    );
    assert_eq!(code("a.go", "var v = a(`\\`, \"\\\"\") // b\r\n"), "var v = a(_, _) _\r\n");
    assert_eq!(code("a.cpp", "int v = a(R\"x(\")x\", b);"), "int v = a(_, b);");
    assert_eq!(code("a.c", "#define A f(\"b\") // c\n"), "#define A f(_) _\n");
    assert_eq!(
        code("a.kt", "fun area(w: Int) = println(\"a\") // b\n"),
        "fun area(w: Int) = println(_) _\n"
    );
    assert_eq!(code("a.rb", "def area # b\n  puts 'a'\nend\n"), "def area _\n  puts _\nend\n");
    assert_eq!(code("a.lua", "-- a\nb()\n"), "_\nb()\n");
}

/// Deletes `low`, and the imports that only it used. Also gives the hazards.
fn delete(name: &str, text: &str) -> (String, Vec<Hazard>) {
    let old = source(name, text);
    let spot =
        old.mentions("low").into_iter().find(Spot::is_declaration).expect("`low` is defined");
    let deletion = deletion(&old, spot.definition().unwrap()).unwrap();
    let new = without_orphaned_imports(&old, &old.edited(&deletion.edits).expect(text), &|_| false)
        .unwrap();
    (new.as_str().to_owned(), deletion.hazards.into_iter().map(|(_, hazard)| hazard).collect())
}

#[test]
fn a_deletion_takes_exactly_its_own_nodes() {
    let cases = [
        ("a.py", "low = high = 9\n", "high = 9\n"),
        ("a.py", "high = low = 9\n", "high = 9\n"),
        ("a.py", "low, high = 1, 9\n", "_, high = 1, 9\n"),
        ("a.py", "low = 1; high = 9\n", "high = 9\n"),
        ("a.py", "high = 9; low = 1\n", "high = 9\n"),
        ("a.py", "class A:\n    # Why.\n    low = 1\n", "class A:\n    pass\n"),
        (
            "a.py",
            "a = 1\n\n\n# Why.\n@cache\ndef low():\n    pass\n\n\nb = 2\n",
            "a = 1\n\n\nb = 2\n",
        ),
        ("a.js", "const low = 1, high = 9;\n", "const high = 9;\n"),
        ("a.js", "export const high = 9,\n  low = 1;\n", "export const high = 9;\n"),
        ("a.js", "const { low, high } = a;\n", "const { high } = a;\n"),
        ("a.js", "const [low, high] = a;\n", "const [, high] = a;\n"),
        ("a.ts", "class A {\n  low = 1;\n  high = 9;\n}\n", "class A {\n  high = 9;\n}\n"),
        ("a.ts", "interface A { low: 1, high: 9 }\n", "interface A { high: 9 }\n"),
        ("a.ts", "enum A { first = 4, low, high }\n", "enum A { first = 4, high = 6 }\n"),
        (
            "a.go",
            "const (\n\ta = iota\n\tlow\n\thigh\n)\n",
            "const (\n\ta = iota\n\t_\n\thigh\n)\n",
        ),
        ("a.go", "const (\n\ta = iota\n\tlow\n)\n", "const (\n\ta = iota\n)\n"),
        ("a.go", "var low, high = 1, 9\n", "var _, high = 1, 9\n"),
        ("a.go", "type A struct{ low, high int }\n", "type A struct{ high int }\n"),
        ("a.go", "var (\n\tlow = 1\n)\n\nvar high = 9\n", "var high = 9\n"),
        ("a.rs", "/// Why.\n#[inline]\nfn low() {}\n\nfn high() {}\n", "fn high() {}\n"),
        ("a.rs", "enum A {\n    #[a]\n    low,\n    high,\n}\n", "enum A {\n    high = 1,\n}\n"),
        ("a.rs", "struct A { high: u8, #[a] low: u8 }\n", "struct A { high: u8 }\n"),
        ("a.c", "static int *low, high[2];\n", "static int high[2];\n"),
        ("a.c", "enum a { low, high };\n", "enum a { high = 1 };\n"),
        ("a.c", "struct low { int a; };\nint high;\n", "int high;\n"),
        ("a.cpp", "template <class T>\nT *A::low(T a) { return a; }\nint high;\n", "int high;\n"),
        ("a.java", "class A { int high = 9, low = 1; }\n", "class A { int high = 9; }\n"),
    ];
    for (name, before, after) in cases {
        for line_end in ["\n", "\r\n"] {
            let expected = (after.replace('\n', line_end), Vec::new());
            assert_eq!(delete(name, &before.replace('\n', line_end)), expected, "{before}");
        }
    }
}

#[test]
fn a_deletion_takes_the_imports_that_only_it_used() {
    let cases = [
        (
            "a.py",
            "from typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    import a\n\nlow: 'a.B'\nhigh = 9\n",
            "high = 9\n",
        ),
        (
            "a.py",
            "import os\nimport sys\nfrom a import b, c\n\nlow = os.a, b\n\n\ndef f(os):\n    return os, c\n",
            "import sys\nfrom a import c\n\n\ndef f(os):\n    return os, c\n",
        ),
        (
            "a.py",
            "from a import b\n\n__all__ = ['b']\nlow = b\n",
            "from a import b\n\n__all__ = ['b']\n",
        ),
        ("a.ts", "import a, { b } from 'a';\nconst low = b;\na();\n", "import a from 'a';\na();\n"),
        (
            "a.go",
            "package p\n\nimport (\n\t\"errors\"\n\t\"os\"\n)\n\nvar low = errors.New(\"\")\nvar a = os.Args\n",
            "package p\n\nimport (\n\t\"os\"\n)\n\nvar a = os.Args\n",
        ),
        (
            "a.rs",
            "use a::{b::{C}, D};\n\nfn low(_: C) {}\nfn f(_: D) {}\n",
            "use a::{D};\n\nfn f(_: D) {}\n",
        ),
        ("a.java", "import a.B;\n\nclass A { B low; }\n", "class A { }\n"),
    ];
    for (name, before, after) in cases {
        assert_eq!(delete(name, before).0, after);
    }
}

#[test]
fn a_deletion_names_what_may_behave_otherwise() {
    assert_eq!(delete("a.py", "low = start()\n").1, [Hazard::Effect]);
    assert_eq!(delete("a.py", "@app.route('/')\ndef low():\n    start()\n").1, [Hazard::Effect]);
    assert_eq!(delete("a.py", "def low():\n    start()\n").1, []);
    assert_eq!(delete("a.c", "enum a { first = SOME, low, high };\n").1, [Hazard::Numbering]);
    assert_eq!(delete("a.java", "enum A { low, high }\n").1, [Hazard::Numbering]);
}

#[test]
fn an_edit_that_gives_other_code_another_meaning_is_refused() {
    let cases = [
        ("a.js", "const low = 1, high = 9;\n", "const low = 1, "),
        ("a.js", "let a = b\nlet low = 1;\n(c)()\n", "let low = 1;\n"),
        ("a.py", "@cache\ndef low():\n    pass\ndef high():\n    pass\n", "def low():\n    pass\n"),
        ("a.py", "if a:\n    b()\nif low:\n    c()\nelse:\n    d()\n", "if low:\n    c()\n"),
        ("a.c", "void f() { if (a) low(); high(); }\n", "low(); "),
        ("a.rs", "fn f() { /* low */ high(); /* a */ }\n", " */ high"),
    ];
    for (name, text, removed) in cases {
        let start = text.find(removed).unwrap();
        let edit = Edit::delete(start..start + removed.len());
        assert!(source(name, text).edited(&[edit]).is_err(), "{text}");
    }
}

fn impact(name: &str, text: &str, old: &str, new: &str) -> EditImpact {
    EditImpact::of(&path(name), &Text::new(text.into()), &Text::new(text.replace(old, new)), true)
}

#[test]
fn a_removed_statement_reaches_the_users_of_an_inferred_result_unless_it_was_unused() {
    let reaches = |removed: &str| {
        let line = format!("  {removed}\n");
        let text = format!("export function size(box) {{\n{line}  return box;\n}}\n");
        impact("a.ts", &text, &line, "").names.contains("size")
    };
    assert!(!reaches("const spare = box.width;"));
    assert!(reaches("box = box.inner;"));
    assert!(reaches("box.depth = 1;"));
    assert!(reaches("if (!box) throw new Error();"));
}

#[test]
fn a_signature_shows_to_other_files_and_a_typed_body_does_not() {
    let cases = [
        ("a.py", "class A:\n    def size(self, w: int) -> int:\n        return 1\n"),
        ("a.ts", "export class A {\n  size(w: int): number {\n    return 1;\n  }\n}\n"),
        ("a.go", "package p\n\nfunc (a A) size(w int) bool {\n\treturn 1\n}\n"),
        ("a.rs", "impl A {\n    fn size(w: int) -> u8 {\n        1\n    }\n}\n"),
        ("a.c", "static long *size(int w)\n{\n  return 1;\n}\n"),
        ("a.java", "class A {\n  long size(int w) {\n    return 1;\n  }\n}\n"),
    ];
    for (name, text) in cases {
        assert_eq!(
            impact(name, text, "1", "2"),
            EditImpact { code: true, ..EditImpact::default() },
            "{name}"
        );
        let signature = impact(name, text, "w", "v");
        assert!(signature.alters && signature.names.contains("size"), "{name}");
    }
    assert!(impact("a.rb", "def size(w)\nend\n", "w", "v").names.contains("size"));
}

#[test]
fn only_a_components_surface_reaches_its_users() {
    let component =
        "<script setup>\nconst count = 1\ndefineProps({\n  size: Number,\n})\n</script>\n";
    let impact = |old, new| impact("Box.vue", component, old, new);
    assert_eq!(impact("<script", "<!-- A box. -->\n<script"), EditImpact::default());
    assert_eq!(
        impact("count = 1", "total = 2"),
        EditImpact { code: true, ..EditImpact::default() }
    );
    assert!(impact("size: Number", "size: String").names.contains("size"));
    assert!(impact("size: Number,", "size: Number,\n  depth: Number,").importers);
}

#[test]
fn every_form_of_import_is_an_edge() {
    let cases = [
        ("p/b.py", "p/a.py", "from . import (\n    c,\n\n    b,\n)\n"),
        (
            "p/b.py",
            "p/a.py",
            "def f():\n    '''Does import\n    things.'''\n    if a: import p.b\n    return (\n        1)\n",
        ),
        ("b.py", "a.ipynb", r#"{"cells": [{"cell_type": "code", "source": "import b"}]}"#),
        ("b.ts", "a.ts", "export {\n  c,\n} from './b';\n"),
        ("b.ts", "a.ts", "f(async () => {\n  g(await import(\n    './b'\n  ));\n});\n"),
        ("b.ts", "a.ts", "type A = import('./b').B;\n"),
        ("b.ts", "a.ts", "/// <reference path=\"./b.ts\" />\n"),
        ("b.js", "a.js", "const b = require('./b');\n"),
        ("b.js", "a.js", "/** @type {import('./b').B} */\nlet b;\n"),
        (
            "b.ts",
            "a.vue",
            "<template></template>\n<script setup>\nimport b from './b'\n</script>\n",
        ),
        (
            "b/b.go",
            "a.go",
            "// The package a.\npackage a\n\nimport (\n\t\"os\"\n\n\tc \"m/b\"\n)\n",
        ),
        ("b.h", "a.c", "#ifndef A\n#  include <x/b.h>\nint a;\n#endif\n"),
        ("b.inc", "a.c", "int a[] = {\n#include \"b.inc\"\n};\n"),
        ("b.h", "a.m", "#import \"b.h\"\n"),
    ];
    for (imported, importer, text) in cases {
        let mut graph = Graph::default();
        graph.learn(&path(importer), text);
        assert!(graph.importers(&path(imported)).any(|file| file == path(importer)), "{text}");
        assert_eq!(
            graph.importers(&path("other").join(imported.replace('b', "z"))).count(),
            0,
            "{text}"
        );
    }
}
