//! A header that leans on what its includers include first is full of errors by itself, none of
//! them real. Whether they are is for one of its includers to say.

use std::collections::BTreeMap;

use anyhow::Result;
use lsphook_model::path::AbsPath;

use super::Files;
use lsphook_checkers::checker::Lease;
use lsphook_languages::Language;
use lsphook_languages::syntax::is_in_body;
use lsphook_tools::answer::{Answer, Seen};

/// How far from a header a file that is compiled with it is looked for.
const NEAREST_DEPENDENTS: usize = 20;

/// For each header, a file that is compiled with it.
pub type Hosts = BTreeMap<AbsPath, AbsPath>;

pub fn hosts(files: &[AbsPath], tree: &Files) -> Hosts {
    let headers = files.iter().filter(|file| Language::of_file(file).syntax.is_header(file));
    let host_of = |header: &AbsPath| {
        let dependents = tree.index.dependents(std::slice::from_ref(header), NEAREST_DEPENDENTS);
        dependents
            .into_iter()
            .find(|file| Language::of_file(file).syntax.is_unit(file) && tree.get(file).is_some())
    };
    headers.filter_map(|header| Some((header.clone(), host_of(header)?))).collect()
}

/// An includer does not look into a header's function bodies, so only an error outside them shows
/// that a header cannot stand alone. Such a header keeps the errors that its includer sees too.
pub async fn drop_unreal_errors(
    lease: &mut Lease,
    answers: &mut BTreeMap<AbsPath, Answer>,
    hosts: &Hosts,
) -> Result<()> {
    for (header, answer) in answers {
        let is_declaration = |seen: &&Seen| {
            seen.finding.is_error() && !is_in_body(header, &answer.text, seen.finding.start.line)
        };
        let first = answer
            .seen
            .iter()
            .filter(is_declaration)
            .min_by_key(|seen| seen.finding.start)
            .cloned();
        let Some((first, host)) = first.zip(hosts.get(header)) else { continue };
        let in_host =
            lease.check(std::slice::from_ref(host), &[]).await?.remove(host).unwrap_or_default();
        let is_confirmed = |seen: &Seen| {
            let places = |other: &Seen| {
                other.finding.related.first().map(|note| (note.file.clone(), note.at.line))
            };
            let mut own = (header.clone(), seen.finding.start.line);
            if Language::of_file(header).syntax.is_about_included_file(&seen.finding.message) {
                own = places(seen).unwrap_or(own);
            }
            in_host
                .seen
                .iter()
                .any(|other| other.finding.is_error() && places(other).as_ref() == Some(&own))
        };
        if !is_confirmed(&first) {
            answer.seen.retain(is_confirmed);
        }
    }
    Ok(())
}
