//! The links between pages.

use std::fs;
use std::path::{Path, PathBuf};

use super::commands::PAGE;
use crate::support::repository;

#[test]
fn every_relative_link_leads_somewhere() {
    let mut pages = pages_under(&repository().join("docs"));
    pages.push(repository().join("README.md"));
    let (mut followed, mut broken) = (0, Vec::new());
    for page in pages {
        for link in links(&fs::read_to_string(&page).unwrap()) {
            followed += 1;
            if !leads_somewhere(&page, &link) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(followed > 0 && broken.is_empty(), "these links lead nowhere: {broken:#?}");
}

#[test]
fn a_link_to_a_missing_page_or_heading_is_noticed() {
    let text = "[a](commands.md#exit-codes) `[b](code)` [c](https://example.com) [d](gone.md 'D')\n\
                ```\n[e](fenced)\n```\n[f]: #gone\n";
    let page = repository().join(PAGE);
    let judged = links(text).into_iter().map(|link| (leads_somewhere(&page, &link), link));
    let expected = [(true, "commands.md#exit-codes"), (false, "gone.md"), (false, "#gone")];
    assert_eq!(judged.collect::<Vec<_>>(), expected.map(|(ok, link)| (ok, link.to_owned())));
}

fn pages_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| pages_under(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|it| it == "md") => vec![path.to_owned()],
        Err(_) => Vec::new(),
    }
}

/// The targets of inline links and of link definitions, less those with a scheme.
fn links(text: &str) -> Vec<String> {
    let mut links = Vec::new();
    for line in unfenced(text) {
        let line: String = line.split('`').step_by(2).collect();
        let defined = line.strip_prefix('[').and_then(|rest| Some(rest.split_once("]: ")?.1));
        let targets = line.split("](").skip(1).chain(defined);
        links.extend(targets.filter_map(|rest| rest.split([')', ' ']).next()).map(str::to_owned));
    }
    links.retain(|link| !link.contains(':'));
    links
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (path, fragment) = link.split_once('#').unwrap_or((link, ""));
    let target = if path.is_empty() { page.to_owned() } else { page.parent().unwrap().join(path) };
    let has_heading = |text: String| {
        let mut headings = unfenced(&text).filter(|line| line.starts_with('#'));
        headings.any(|heading| anchor(heading.trim_start_matches('#')) == fragment)
    };
    target.canonicalize().is_ok_and(|it| it.starts_with(repository().canonicalize().unwrap()))
        && (fragment.is_empty()
            || target.extension().is_none_or(|extension| extension != "md")
            || fs::read_to_string(&target).is_ok_and(has_heading))
}

fn unfenced(text: &str) -> impl Iterator<Item = &str> {
    let mut fenced = false;
    text.lines().filter(move |line| {
        let is_fence = line.trim_start().starts_with("```");
        fenced ^= is_fence;
        !fenced && !is_fence
    })
}

/// As GitHub names a heading.
fn anchor(heading: &str) -> String {
    let kept = heading.trim().chars().filter(|it| it.is_alphanumeric() || " -_".contains(*it));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}
