//! Changes to definitions that their server takes for dead code.

use super::Navigate;
use super::meaning::assert_stopped;
use crate::support::Sandbox;

#[test]
fn python_for_another_platform() {
    let fixture = r#"
        //- console.py
        import sys

        assert sys.platform == "win32"


        def handle(number: int) -> int:
            return number


        def unused() -> None:
            pass


        OUTPUT = handle(1)
        //- main.py
        import sys

        if sys.platform == "win32":
            from console import handle

            print(handle(2))
    "#;
    for server in ["pyright-langserver", "ty"] {
        let sandbox = Sandbox::new(fixture).with_tools(&[server, "python3"]);
        let original = sandbox.read("console.py");
        sandbox.lsphook(&["delete", "handle", "--apply"]).assert_code(1);
        sandbox.tell("delete unused --apply");
        sandbox.tell("rename console.py handle stream --apply");
        sandbox.tell("signature stream --add mode:int --value 7 --apply");
        let expected = original
            .replace("def unused() -> None:\n    pass\n\n\n", "")
            .replace("handle(number: int)", "stream(number: int, mode:int)")
            .replace("handle(1)", "stream(1, 7)");
        assert_eq!(sandbox.read("console.py"), expected, "{server}");
        assert!(sandbox.read("main.py").ends_with("import stream\n\n    print(stream(2, 7))\n"));
    }
}

#[test]
fn rust_for_another_platform() {
    let fixture = r#"
        //- Cargo.toml
        [package]
        name = "demo"
        version = "0.1.0"
        edition = "2021"
        //- src/lib.rs
        #[cfg(windows)]
        fn handle() -> u8 {
            1
        }

        #[cfg(windows)]
        pub fn output() -> u8 {
            handle()
        }

        #[cfg(windows)]
        trait Backport {
            fn count_ones(&self) -> u32;
        }

        pub fn weight(number: u8) -> u32 {
            number.count_ones()
        }
    "#;
    let sandbox = Sandbox::new(fixture).with_tools(&["rust-analyzer"]);
    let original = sandbox.read("src/lib.rs");
    sandbox.tell("rename handle stream --apply");
    assert_eq!(sandbox.read("src/lib.rs"), original.replace("handle", "stream"));
    assert_stopped(&sandbox, "rename src/lib.rs 13:8 ones", "number.count_ones()", "unverified");
}
