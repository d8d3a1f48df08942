//! Works out what one author's change is, and what it means for each checker.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use lsphook_engine::effect::Claim;
use lsphook_engine::ids::{CheckerId, EnvironmentId};
use lsphook_engine::input::{ChangeSet, FileChange, Impact, Reach, Scope, Urgency};
use lsphook_engine::report::Notice;
use lsphook_languages::{Lack, Language, behaviour, checks_by_unit};
use lsphook_model::path::AbsPath;
use lsphook_model::version::Version;

use super::dependents::Dependents;
use super::history::{History, guess_old_text};
use super::member::Member;
use super::pool::Pool;
use super::{Files, edits};

/// A server that builds each file that it is asked about gets this many dependents, where a check
/// will see to all of them anyway. If there are more, it gets only the first few.
const BUILT_DEPENDENTS: usize = 12;
const FIRST_FEW: usize = 2;
/// Past this many changed files, no broken file is ruled out as depending on them.
const TRACED_FILES: usize = 20;
/// Caveats are sought for this many files of a change.
const REMARKED_FILES: usize = 50;

/// `broken` are the files with findings that some agent answers for.
pub fn change(
    claim: &Claim,
    broken: &BTreeSet<AbsPath>,
    files: &mut Files,
    pool: &mut Pool,
    history: &mut History,
) -> ChangeSet {
    let environment = pool.environment(claim.environment);
    let is_real = |file: &&FileChange| file.old != file.new || file.new == Version::Unknown;
    let mut change = ChangeSet {
        files: claim.files.iter().filter(is_real).cloned().collect(),
        ..ChangeSet::default()
    };
    history.trace(&mut change, files, &environment, claim);
    let lacks_past = |file: &&mut FileChange| {
        file.old == Version::Unknown && matches!(file.new, Version::Stored(_))
    };
    for file in change.files.iter_mut().filter(lacks_past).take(TRACED_FILES) {
        guess_old_text(files, &environment, file);
    }
    // The journal saves the words that a change renames or declares, so these files are not read.
    let store = files.store.reader.clone();
    let may_be_secret =
        |file: &FileChange| store.is_transient(file.old) || store.is_transient(file.new);
    let unread: Vec<_> = change.files.extract_if(.., |file| may_be_secret(file)).collect();
    edits::read(&mut change, &store);
    change.files.extend(unread);
    change.files.sort_by(|one, other| one.path.cmp(&other.path));

    // What is the author's own, past all that git brought.
    let own = change.commit_diffs.last().map_or(&change.files, |commit_diff| &commit_diff.files);
    let reached = if claim.environment.is_some() {
        Dependents::of(own, files)
    } else {
        Dependents { travels: true, ..Dependents::default() }
    };
    let in_commits = change.commit_diffs.iter().flat_map(|commit_diff| &commit_diff.files);
    let mut changed = BTreeMap::new();
    for file in change.files.iter().chain(in_commits) {
        *changed.entry(file.path.clone()).or_default() |=
            [file.old, file.new].contains(&Version::Absent);
    }
    if let Some(caller) = claim.environment {
        let own = Vec::from_iter(own.iter().map(|file| file.path.clone()));
        enlist(&mut change, caller, &own, &claim.named, files, pool);
        for file in changed
            .keys()
            .chain(reached.ranks.keys())
            .filter(|file| files.get(file).is_none_or(|entry| !entry.ignored))
        {
            pool.enlist(caller, file, files);
        }
    }
    for id in Vec::from_iter(pool.enlisted().map(Member::id)) {
        let impact = impact(id, claim.upsets.contains(&id), &changed, &reached, files, pool);
        change.impacts.extend(impact.map(|impact| (id, impact)));
    }
    change.unrelated = unrelated(changed.keys(), broken, files);
    if !change.files.iter().any(may_be_secret) {
        change.names = reached.names;
    }
    change
}

/// Finds the checkers of the files that an agent has written, and says what they cannot see.
fn enlist(
    change: &mut ChangeSet,
    caller: EnvironmentId,
    own: &[AbsPath],
    named: &BTreeSet<AbsPath>,
    files: &Files,
    pool: &mut Pool,
) {
    let not_run = pool.router(caller).map(|router| router.not_run()).unwrap_or_default();
    if !not_run.is_empty() && !own.is_empty() {
        change.notices.push((Notice::NotRun(not_run), None));
    }
    for (file, number) in own.iter().zip(0..).filter(|(file, _)| files.covers(file)) {
        let entry = files.get(file);
        // An ignored file is checked only for an agent whose tool names it.
        if entry.is_some_and(|entry| entry.ignored) && !named.contains(file) {
            continue;
        }
        let (checkers, is_source) =
            (pool.touch(caller, file, files), files.config().is_source(file));
        pool.enlist_users(caller, file, files);
        if files.config().is_manifest(file) {
            let samples = files
                .config()
                .servers
                .iter()
                .filter(|spec| spec.is_manifest(file) && !spec.single_file);
            let folder = file.join("..");
            let samples: BTreeSet<_> = samples
                .filter_map(|spec| files.sources(&folder).find(|source| spec.handles(source)))
                .collect();
            for sample in samples {
                drop(pool.enlist(caller, sample, files));
            }
        }
        let is_expected = entry.is_some() && (is_source || files.config().is_document(file));
        let mut notices: Vec<_> = checkers.notices(pool).filter(|_| is_expected).collect();
        let unreadable = entry.and_then(|entry| entry.unreadable).filter(|_| is_source);
        notices.extend(unreadable.map(|reason| Notice::Unchecked(reason.to_string())));
        if number < REMARKED_FILES && entry.is_some() {
            let caveat = pool.router(caller).and_then(|router| router.caveat(file));
            notices.extend(caveat.map(Notice::Unavailable));
            let members = checkers.ready.iter().filter_map(|id| pool.get(*id));
            if Lack::is_in(members.map(|member| &*member.launch).collect(), file) {
                notices.push(Notice::Unavailable(Lack::REASON.to_owned()));
            }
        }
        change.notices.extend(notices.into_iter().map(|notice| (notice, Some(file.clone()))));
        if checkers.ready.is_empty() && !checkers.unavailable.is_empty() && entry.is_some() {
            change.unserved.push(file.clone());
        }
    }
}

/// `changed` says for each file whether it came or went.
fn impact(
    id: CheckerId,
    is_upset: bool,
    changed: &BTreeMap<AbsPath, bool>,
    reached: &Dependents,
    files: &Files,
    pool: &mut Pool,
) -> Option<Impact> {
    let member = pool.get(id)?;
    let noticed: Vec<_> = changed
        .iter()
        .filter(|(file, is_new)| member.can_notice(file, **is_new, files))
        .map(|(file, _)| file)
        .collect();
    let (scope, root) = (member.scope(), member.launch.root.clone());
    // No import leads from a generator, or from its data, to the units that read its output.
    let by_unit = checks_by_unit(&member.launch.spec);
    let may_generate =
        |file: &AbsPath| by_unit && !Language::of_file(file).is(Language::of_file(&member.sample));
    let is_reconfigured = is_upset
        || noticed.iter().any(|file| member.is_configured_by(file, files) || may_generate(file));
    if noticed.is_empty() && !is_upset {
        return None;
    }
    let is_inside =
        is_reconfigured || noticed.iter().any(|file| file.starts_with(&root) && files.keeps(file));
    let is_sparing = behaviour(&member.launch.spec).is_costly
        && pool.enlisted().any(|check| check.judges(member) && check.checker.is_sound());
    let is_asked = |file: &&&AbsPath| {
        files.covers(file)
            && (files.get(file).is_none_or(|entry| !entry.ignored)
                || member.touched.contains(**file))
    };
    let named: Vec<_> =
        noticed.iter().filter(is_asked).map(|file| ((*file).clone(), Urgency::Named)).collect();

    let importers: HashSet<_> =
        noticed.iter().take(TRACED_FILES).flat_map(|file| files.index.importers(file)).collect();
    let dependents = reached.ranks.iter().filter(|(file, _)| {
        scope == Scope::File && !changed.contains_key(*file) && files.covers(file)
    });
    let mut dependents: Vec<_> =
        dependents.map(|(file, urgency)| (file.clone(), *urgency)).collect();
    // New settings are tried at once on the files that agents have worked in.
    let known = member.touched.iter().chain([&member.sample]).filter(|file| {
        is_reconfigured
            && scope == Scope::File
            && !changed.contains_key(*file)
            && files.get(file).is_some()
    });
    dependents.extend(known.take(BUILT_DEPENDENTS).map(|file| (file.clone(), Urgency::Likely)));
    dependents.sort_by_key(|(file, urgency)| (*urgency, !importers.contains(file)));
    dependents.retain(|(file, _)| pool.answers_for(id, file));
    if is_sparing && dependents.len() > BUILT_DEPENDENTS {
        dependents.truncate(FIRST_FEW);
    }
    let mut listed: Vec<_> = named
        .into_iter()
        .filter(|(file, _)| pool.answers_for(id, file))
        .chain(dependents)
        .collect();
    if scope == Scope::Project && listed.is_empty() {
        listed.push((root, if is_inside { Urgency::Likely } else { Urgency::Background }));
    }
    let reach = match scope {
        _ if is_upset => Reach::Irreversible,
        Scope::LoneFile if !is_reconfigured => Reach::ChangedFiles,
        _ => Reach::Everything,
    };
    Some(Impact { reach, files: listed, spreads: is_reconfigured || reached.travels })
}

/// For each changed file, the broken files that do not import it in any way.
fn unrelated<'a>(
    changed: impl ExactSizeIterator<Item = &'a AbsPath>,
    broken: &BTreeSet<AbsPath>,
    files: &Files,
) -> BTreeMap<AbsPath, BTreeSet<AbsPath>> {
    let has_imports = |file: &AbsPath| Language::of_file(file).syntax.has_imports();
    let is_global = |file: &AbsPath| {
        let text = files.get(file).and_then(|entry| files.store.reader.text(entry.content.version));
        text.is_some_and(|text| Language::of_file(file).syntax.is_global(file, &text))
    };
    let is_worth_it = !broken.is_empty() && changed.len() <= TRACED_FILES;
    let of_file = |file: &AbsPath| {
        let is_traced = has_imports(file) && !is_global(file) && !files.config().is_manifest(file);
        let dependents = is_traced.then(|| {
            HashSet::<_>::from_iter(files.index.dependents(std::slice::from_ref(file), usize::MAX))
        });
        let is_far = |other: &&AbsPath| {
            *other != file
                && has_imports(other)
                && dependents.as_ref().is_some_and(|dependents| !dependents.contains(*other))
        };
        (file.clone(), broken.iter().filter(is_far).cloned().collect())
    };
    changed.filter(|_| is_worth_it).map(of_file).collect()
}
