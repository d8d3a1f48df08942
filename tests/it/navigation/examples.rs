//! Moves and deletions keep doc tests and notebooks running.

use super::Navigate;
use crate::support::Sandbox;

const PYTHON: &str = r#"
    //- pyproject.toml
    [tool.pytest.ini_options]
    addopts = "--doctest-modules"
    //- app/__init__.py
    //- app/deep/__init__.py
    //- app/words.py
    HELLO = "hello"
    //- app/shapes.py
    import math
    import os

    SIDE = 2
    SEPARATOR = os.sep


    def area(side: int) -> int:
        """
        >>> from app.shapes import area
        >>> area(SIDE) > math.pi
        True
        """
        return side * side


    def turn() -> float:
        """
        >>> for side in [3]:
        ...     print(area(side), os.curdir)
        9 .
        """
        return math.tau
    //- guide.py
    """
    >>> from app.shapes import SIDE, area
    >>> area(SIDE)
    4
    """


    def more() -> None:
        """
        >>> from app import shapes, words
        >>> shapes.area(shapes.SIDE), words.HELLO
        (4, 'hello')
        """
    //- tour.ipynb
    {"cells": [
     {"cell_type": "code", "metadata": {}, "outputs": [], "source": ["import app.shapes\n", "from app.shapes import turn"]},
     {"cell_type": "code", "metadata": {}, "outputs": [], "source": "assert turn()\nassert app.shapes.area(1)"}
    ], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    //- run.py
    import doctest
    import importlib
    import json
    import sys

    results = [doctest.testmod(importlib.import_module(name)) for name in sys.argv[1:]]
    assert all(result.attempted and not result.failed for result in results)
    names: dict[str, object] = {}
    with open("tour.ipynb") as notebook:
        for cell in json.load(notebook)["cells"]:
            exec("".join(cell["source"]), names)
    "#;

#[test]
fn python_doctests_and_notebooks_follow_a_file() {
    let sandbox = Sandbox::new(PYTHON).with_tools(&["ty", "python3"]);
    sandbox.tell("move app/shapes.py app/deep/figures.py --apply");
    sandbox.sh("python3 -B run.py guide app.deep.figures").ok();
    assert!(sandbox.read("guide.py").contains("    >>> from app.deep import figures\n"));
}

#[test]
fn python_doctests_and_notebooks_follow_a_symbol() {
    for server in ["ty", "pyright"] {
        let sandbox = Sandbox::new(PYTHON).with_tools(&[server, "python3"]);
        sandbox.tell("move area app/sizes.py --apply");
        sandbox.sh("python3 -B run.py guide app.shapes app.sizes").ok();
        assert!(!sandbox.read("tour.ipynb").contains("import app.shapes"));
    }
}

#[test]
fn a_doctest_keeps_an_import_that_its_file_no_longer_needs() {
    let sandbox = Sandbox::new(PYTHON).with_tools(&["ty", "python3"]);
    sandbox.tell("delete SEPARATOR --apply");
    assert!(sandbox.read("app/shapes.py").starts_with("import math\n\n"));
    sandbox.sh("python3 -B run.py app.shapes").ok();
}

#[test]
fn rust_doc_tests_and_links_follow_a_file() {
    let fixture = r#"
        //- Cargo.toml
        package = { name = 'my-app', version = '0.1.0', edition = '2021' }
        //- src/lib.rs
        //! See [`shapes::area`].
        //!
        //! ```
        //! use my_app::shapes;
        //! assert_eq!(shapes::area(), my_app::shapes::area());
        //! ```
        pub mod deep;
        pub mod shapes;
        //- src/deep/mod.rs
        //- src/shapes.rs
        /// ```
        /// # use my_app::shapes::area;
        /// assert_eq!(area(), 1);
        /// ```
        pub fn area() -> u8 { 1 }
        "#;
    let sandbox = Sandbox::new(fixture).with_tools(&["rust-analyzer"]);
    sandbox.tell("move src/shapes.rs src/figures.rs --apply");
    assert!(!sandbox.read("src/lib.rs").contains("shapes"));
    sandbox.tell("move src/figures.rs src/deep/figures.rs --apply");
    assert!(sandbox.read("src/lib.rs").contains("[`crate::deep::figures::area`]"));
    sandbox.sh("cargo test -q --doc").ok().assert_has("2 passed");
}
