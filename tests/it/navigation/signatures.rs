//! `lsphook signature`, on the usual server of each language.

use super::Navigate;
use crate::support::Sandbox;

#[track_caller]
fn assert_lines(sandbox: &Sandbox, file: &str, lines: &[&str]) {
    let text = sandbox.read(file);
    for line in lines {
        assert!(text.contains(line), "`{line}` is not in {file}:\n{text}");
    }
}

const PYTHON: &str = r#"
    //- pyproject.toml
    //- shapes.py
    from decimal import Decimal


    def area(width: int, height: int = 1, unit: Decimal | None = None) -> int:
        """
        >>> area(2, 3)
        23
        """
        return width * 10 + height


    class Shape:
        def __init__(self, side: int) -> None:
            self.side = side

        def scale(self, by: int, extra: int) -> int:
            return by - extra


    class Square(Shape):
        def scale(self, by: int, extra: int) -> int:
            return Shape.scale(self, by, extra) + super().scale(by, extra=extra)


    class Box(Shape):
        def __init__(self) -> None:
            super().__init__(4)
    //- main.py
    import shapes
    from shapes import Box, Square
    from shapes import area as size

    print(size(area_width := 2), shapes.area(3, unit=None), size(height=5, width=4))
    print(
        size(
            size(1, 2),  # the inner one
            7,
        ),
        Square(1).scale(9, 2),
        Box().side,
    )
    "#;

#[test]
fn python() {
    for server in ["pyright", "ty"] {
        let sandbox = Sandbox::new(PYTHON).with_tools(&[server, "python3"]);
        let run = || sandbox.sh("python3 -B main.py && python3 -B -m doctest shapes.py").ok().0;
        let before = run();
        sandbox.tell("signature area --remove unit --add 'depth: int' --value 0 --apply");
        assert_lines(
            &sandbox,
            "shapes.py",
            &["(width: int, depth: int, height: int = 1)", ">>> area(2, 0, 3)"],
        );
        assert!(sandbox.read("shapes.py").starts_with("def area"));
        let calls = [
            "shapes.area(3, 0)",
            "size(height=5, width=4, depth=0)",
            "size(1, 0, 2),  # the inner one\n        0,\n        7,\n",
        ];
        assert_lines(&sandbox, "main.py", &calls);

        sandbox.tell("signature Square.scale --order extra,by --apply");
        assert_lines(
            &sandbox,
            "shapes.py",
            &["Shape.scale(self, extra, by) + super().scale(by=by, extra=extra)"],
        );
        sandbox.tell("signature Shape --add 'name: str' --value '\"a\"' --apply");
        assert_lines(&sandbox, "shapes.py", &["super().__init__(4, \"a\")"]);
        assert_lines(&sandbox, "main.py", &["Square(1, \"a\").scale(2, 9)", "Box().side"]);
        assert_eq!(run(), before);
    }
}

#[test]
fn a_change_that_cannot_be_made_whole_is_refused() {
    let sandbox = Sandbox::new(
        "//- pyproject.toml\n//- a.py\ndef f(a: int, b: int, c: int = 0) -> int:\n    return a - b",
    )
    .with_tools(&["ty"]);
    for (flags, cause) in [
        ("--remove a", "`a` is still used"),
        ("--remove z", "it has (a, b, c)"),
        ("--add d", "--value"),
        ("--add 'd,e' --value 1", "not one plain parameter"),
        ("--add b --value 1", "a parameter `b` already"),
        ("--order b,a", "leaves out `c`"),
        ("--order c,a,b", "cannot follow `c`"),
    ] {
        sandbox.refusal(&format!("signature f {flags} --apply")).assert_has(cause);
    }
    sandbox.ask("signature f").assert_code(2);
    for (user, flags, label) in [
        ("print(map(f, [1], [2]))", "--order b,a,c", "passed on as a value"),
        ("f(*[1, 2])", "--order b,a,c", "cannot be matched"),
        ("f(next(i), next(i))", "--order b,a,c", "another order"),
        ("f(1, 2, next(i))", "--remove c", "may have an effect"),
    ] {
        sandbox.write("b.py", format!("from a import f\ni = iter([1, 2])\n{user}\n"));
        let refused = sandbox.ask(&format!("signature f {flags} --apply")).assert_code(1);
        refused.all().assert_line(&["b.py:3", label]);
    }
    assert!(sandbox.read("a.py").starts_with("def f(a: int, b: int, c: int = 0)"));
}

#[test]
fn typescript() {
    let fixture = r#"
        //- tsconfig.json
        {"compilerOptions": {"strict": true, "noEmit": true, "types": []}}
        //- shapes.ts
        export interface Shape { size(by: number, unit?: string): number }
        export class Square implements Shape {
          constructor(readonly side: number) {}
          size(factor: number, unit?: string) { return factor * this.side; }
        }
        export class Dot extends Square {
          constructor() { super(0); }
          size() { return 0; }
        }
        export const area = (width: number, height = 1) => width * height;
        //- main.ts
        import { area as surface, type Shape, Square } from "./shapes";
        const shape: Shape = new Square(2);
        export const all = [shape.size(1, "cm"), new Square(3)?.size(2), surface(surface(4, 5))];
        "#;
    let sandbox =
        Sandbox::new(fixture).with_tools(&["typescript-language-server"]).with_typescript(5);
    sandbox.tell("signature Shape.size --remove unit --add 'round: boolean = false' --apply");
    sandbox.tell("signature area --add 'depth = 1' --value 7 --apply");
    sandbox.tell("signature Square --add 'name: string' --value '\"a\"' --order name,side --apply");
    let declarations = [
        "size(by: number, round?: boolean): number",
        "size(factor: number, round: boolean = false) {",
        "size() { return 0; }",
        "super(\"a\", 0)",
    ];
    assert_lines(&sandbox, "shapes.ts", &declarations);
    let calls =
        "[shape.size(1), new Square(\"a\", 3)?.size(2), surface(surface(4, 5, 7), undefined, 7)]";
    assert_lines(&sandbox, "main.ts", &[calls]);
}

#[test]
fn go() {
    let fixture = r#"
        //- go.mod
        module app

        go 1.21
        //- main.go
        package main

        import "time"

        type Sizer interface{ Size(int, int, time.Duration) int }

        type box struct{}

        func (box) Size(w, h int, _ time.Duration) int { return w*10 + h }

        func main() {
        	var s Sizer = box{}
        	println(s.Size(1, 2, 0), box.Size(box{}, 3, 4, 0), unit(5))
        }
        //- plain.go
        //go:build !extra

        package main

        func unit(n int) int { return n }
        //- extra.go
        //go:build extra

        package main

        func unit(n int) int { return 2 * n }
        "#;
    let sandbox = Sandbox::new(fixture).with_tools(&["gopls"]);
    let before = sandbox.read("main.go");
    let command =
        "signature box.Size --remove 3 --add 'name string' --value '\"a\"' --order h,w,name";
    assert_eq!(sandbox.json(command)["status"], "preview");
    sandbox.tell(&format!("{command} --apply"));
    let lines = [
        "main\n\ntype Sizer interface{ Size(int, int, string) int }",
        "Size(h, w int, name string)",
        "s.Size(2, 1, \"a\"), box.Size(box{}, 4, 3, \"a\")",
    ];
    assert_lines(&sandbox, "main.go", &lines);
    sandbox.tell("undo");
    assert_eq!(sandbox.read("main.go"), before);
    sandbox.tell("signature plain.go unit --add 'm int' --value -1 --apply");
    assert_lines(&sandbox, "extra.go", &["unit(n int, m int)"]);
    assert_lines(&sandbox, "main.go", &["unit(5, -1)"]);
}

#[test]
fn rust() {
    let fixture = r#"
        //- Cargo.toml
        package = { name = 'my-app', version = '0.1.0', edition = '2021' }
        //- src/lib.rs
        pub trait Shape {
            /// ```
            /// use my_app::Shape;
            /// assert_eq!(my_app::Square.size(1, 2), 12);
            /// ```
            fn size(&self, wide: u8, high: u8) -> u8;
        }

        pub struct Square;

        impl Shape for Square {
            fn size(&self, w: u8, h: u8) -> u8 {
                w * 10 + h
            }
        }

        pub fn all() -> String {
            format!("{} {}", Square.size(3, 4), Shape::size(&Square, 5, 6))
        }

        #[cfg(windows)]
        pub fn there() -> u8 {
            Square.size(7, 8)
        }
        "#;
    let sandbox = Sandbox::new(fixture).with_tools(&["rust-analyzer"]);
    sandbox.tell("signature Shape.size --order high,wide --apply");
    let lines = [
        "Square.size(2, 1), 12",
        "(&self, high: u8, wide: u8)",
        "(&self, h: u8, w: u8)",
        "Square.size(4, 3), Shape::size(&Square, 6, 5)",
        "Square.size(8, 7)",
    ];
    assert_lines(&sandbox, "src/lib.rs", &lines);
}

#[test]
fn java() {
    let fixture = r#"
        //- Shape.java
        interface Shape {
          int size(int by, String unit);
        }
        //- Square.java
        class Square implements Shape {
          Square(int side) {}

          public int size(int factor, String unit) { return factor; }

          int size(long whole, long part) { return 0; }

          static int all(Shape shape) { return shape.size(1, "cm") + new Square(2).size(3L, 4L); }
        }
        "#;
    let sandbox = Sandbox::new(fixture).with_tools(&["jdtls", "python3", "java"]);
    sandbox.tell("signature Shape.size --remove unit --add 'boolean round' --value true --apply");
    sandbox.tell("signature Square --add 'String name' --value null --apply");
    assert_lines(&sandbox, "Shape.java", &["size(int by, boolean round);"]);
    let lines = [
        "size(int factor, boolean round)",
        "size(long whole, long part)",
        "shape.size(1, true) + new Square(2, null).size(3L, 4L)",
    ];
    assert_lines(&sandbox, "Square.java", &lines);
}

#[test]
fn a_new_parameter_may_be_unused_but_a_value_of_the_wrong_type_is_rolled_back() {
    let fixture = r#"
        //- tsconfig.json
        {"compilerOptions": {"noUnusedParameters": true, "noEmit": true, "types": []}}
        //- a.ts
        export function area() { return 1; }
        area();
        "#;
    let sandbox =
        Sandbox::new(fixture).with_tools(&["typescript-language-server"]).with_typescript(5);
    let command = "signature area --add 'depth: number' --apply --value";
    sandbox.refusal(&format!("{command} true")).assert_has("nothing was kept");
    sandbox.tell(&format!("{command} 2")).assert_line(&["a.ts:1", "'depth'"]);
    assert!(sandbox.read("a.ts").ends_with("area(2);\n"));
}

#[test]
fn go_keeps_a_method_that_a_librarys_value_is_asserted_to_have() {
    let fixture = r#"
        //- go.mod
        module app

        go 1.21
        //- a.go
        package app

        import "flag"

        type switcher interface{ IsBoolFlag(strict bool) bool }

        type counter interface{ Tallied() bool }

        func Kinds(value flag.Value) (bool, bool) {
        	_, isSwitch := value.(switcher)
        	_, isCounter := value.(counter)
        	return isSwitch, isCounter
        }
        "#;
    let sandbox = Sandbox::new(fixture).with_tools(&["gopls", "gofmt"]);
    for change in ["signature a.go IsBoolFlag --remove strict", "rename a.go IsBoolFlag IsOn"] {
        super::meaning::assert_stopped(&sandbox, change, "value.(switcher)", "at run time");
    }
    sandbox.tell("rename a.go Tallied Counted --apply");
}
