//! The README's picture is a turn that really happens.

use std::fs;

use crate::support::{Droid, Sandbox, repository};

const PROJECT: &str = "
    //- pyproject.toml
    //- shapes.py
    def area(width: int) -> int:
        return width * width
    //- report.py
    from shapes import area

    print(area(3))
    ";
const AGENT: &str = "#79c0ff";
const TOLD: &str = "#e6edf3";
const ERROR: &str = "#ff7b72";
const LINE_HEIGHT: usize = 20;

fn drawn(lines: &[(&str, String)]) -> String {
    let width = lines.iter().map(|(_, line)| line.chars().count()).max().unwrap() * 8 + 32;
    let height = (lines.len() + 1) * LINE_HEIGHT + 8;
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" font-family=\"monospace\" font-size=\"13\">\n\
         <rect width=\"100%\" height=\"100%\" rx=\"8\" fill=\"#0d1117\"/>\n"
    );
    for (row, (colour, line)) in (1..).zip(lines) {
        let (text, y) = (line.replace('&', "&amp;").replace('<', "&lt;"), row * LINE_HEIGHT + 8);
        svg += &format!(
            "<text x=\"16\" y=\"{y}\" fill=\"{colour}\" xml:space=\"preserve\">{text}</text>\n"
        );
    }
    svg + "</svg>\n"
}

#[test]
fn the_readme_shows_a_real_turn() {
    let sandbox = Sandbox::new(PROJECT).with_tools(&["ty"]);
    let agent = sandbox.agent(Droid).started();
    let steps = [
        (
            "The agent gives area() a second parameter, in shapes.py.",
            agent.edit("shapes.py", "width: int", "width: int, height: int"),
        ),
        ("It tries to end its turn.", agent.stop()),
        ("It mends the call in report.py.", agent.edit("report.py", "area(3)", "area(3, 4)")),
        ("It ends its turn, and nothing holds it.", agent.stop()),
    ];
    steps[1].1.assert_errors(&["report.py:3"]);
    steps[3].1.assert_silent();
    let mut lines = Vec::new();
    for (deed, told) in &steps {
        lines.push((AGENT, format!("● {deed}")));
        lines
            .extend(told.lines().map(|it| {
                (if it.contains(": error: ") { ERROR } else { TOLD }, format!("  {it}"))
            }));
        lines.push((TOLD, String::new()));
    }
    let (file, picture) = (repository().join("docs/turn.svg"), drawn(&lines[..lines.len() - 1]));
    if std::env::var_os("LSPHOOK_BLESS").is_some() {
        fs::write(&file, &picture).unwrap();
    }
    assert!(
        fs::read_to_string(file).unwrap() == picture,
        "docs/turn.svg is outdated. Run this test with LSPHOOK_BLESS=1."
    );
}
