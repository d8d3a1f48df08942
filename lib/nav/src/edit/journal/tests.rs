use std::process::Command;

use super::super::plan::{Step, fingerprint};
use super::*;

struct Project {
    journal: Journal,
    _folder: tempfile::TempDir,
}

impl Project {
    /// With the files `a` and `b`, which both say "old".
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = AbsPath::new(folder.path()).unwrap().canonical();
        let journal = Journal {
            root: top.join("project"),
            folders: [top.join("runtime/usual"), top.join("runtime/spare")],
            environment: Environment::capture(|_| false),
        };
        fs::create_dir(&journal.root).unwrap();
        journal.lock().unwrap();
        let project = Self { journal, _folder: folder };
        project.write("a", "old");
        project.write("b", "old");
        project
    }

    fn path(&self, name: &str) -> AbsPath {
        self.journal.root.join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn texts(&self) -> [String; 2] {
        ["a", "b"].map(|name| fs::read_to_string(self.path(name)).unwrap_or_default())
    }

    fn step(&self, from: &str, to: &str, text: Option<&str>) -> Step {
        Step {
            from: Some((self.path(from), fingerprint(&self.path(from)).unwrap())),
            to: Some(self.path(to)),
            content: text.map(Vec::from),
            ..Step::default()
        }
    }

    fn rewriting(&self, text: &str) -> Plan {
        Plan { steps: vec![self.step("a", "a", Some(text)), self.step("b", "b", Some(text))] }
    }

    /// Leaves the journal as a command does that is killed before its first write.
    fn begin(&self, plan: &Plan) {
        let mut record = Record::of(plan, &self.journal.root).unwrap();
        record.details.head = self.journal.head();
        fs::write(self.journal.folders[0].join(BEGUN), record.encode().unwrap()).unwrap();
    }

    fn undo(&self) {
        self.journal.undo(&self.journal.last_change().unwrap()).unwrap();
    }

    fn commit_to_git(&self) {
        let script =
            "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a";
        let mut shell = Command::new("sh");
        assert!(shell.args(["-c", script]).current_dir(self.path("")).status().unwrap().success());
    }
}

#[test]
fn half_a_change_is_taken_back_whole_and_keeps_the_undo_of_the_one_before() {
    let project = Project::new();
    project.journal.commit(&project.rewriting("first")).unwrap();
    project.begin(&project.rewriting("second"));
    project.write("a", "second");
    assert!(project.journal.is_half_written());
    assert_eq!(project.texts(), ["second", "first"]);
    assert_eq!(project.journal.recover().unwrap(), Recovery::TakenBack);
    assert_eq!(project.texts(), ["first", "first"]);
    project.undo();
    assert_eq!(project.texts(), ["old", "old"]);
}

#[test]
fn a_change_that_was_cut_off_after_its_last_write_stays_and_can_be_undone() {
    let project = Project::new();
    project.begin(&project.rewriting("new"));
    project.write("a", "new");
    project.write("b", "new");
    assert_eq!(project.journal.recover().unwrap(), Recovery::Needless);
    assert_eq!(project.texts(), ["new", "new"]);
    project.undo();
    assert_eq!(project.texts(), ["old", "old"]);
}

#[test]
fn half_a_change_stays_once_one_of_its_files_is_edited() {
    let project = Project::new();
    project.begin(&project.rewriting("new"));
    project.write("a", "new");
    project.write("b", "mine");
    assert!(!project.journal.is_half_written());
    assert_eq!(project.journal.recover().unwrap(), Recovery::Abandoned);
    assert_eq!(project.texts(), ["new", "mine"]);
}

#[test]
fn half_a_change_stays_once_it_is_committed() {
    let project = Project::new();
    project.commit_to_git();
    project.begin(&project.rewriting("new"));
    project.write("a", "new");
    assert!(project.journal.is_half_written());
    project.commit_to_git();
    assert_eq!(project.journal.recover().unwrap(), Recovery::Abandoned);
    assert_eq!(project.texts(), ["new", "old"]);
}

#[test]
fn a_failed_undo_leaves_nothing_to_recover() {
    let project = Project::new();
    project.journal.commit(&project.rewriting("new")).unwrap();
    let undo = project.journal.last_change().unwrap();
    // A folder in the place of the staged copy makes the write fail.
    let obstacle = super::super::commit::staged(&project.path("b"));
    fs::create_dir(&obstacle).unwrap();
    assert!(project.journal.undo(&undo).is_err());
    fs::remove_dir(&obstacle).unwrap();
    assert_eq!(project.journal.recover().unwrap(), Recovery::Needless);
    assert_eq!(project.texts(), ["new", "new"]);
    project.undo();
    assert_eq!(project.texts(), ["old", "old"]);
}

#[test]
fn a_moved_file_is_not_stored_and_still_comes_back() {
    let project = Project::new();
    project.write("a", "password");
    let plan = Plan { steps: vec![project.step("a", "folder/a", None)] };
    project.journal.commit(&plan).unwrap();
    assert!(!String::from_utf8_lossy(&project.journal.stored(DONE).unwrap()).contains("password"));
    project.write("folder/a", "");
    assert!(project.journal.last_change().is_err());
    project.write("folder/a", "password");
    project.undo();
    assert_eq!(project.texts(), ["password", "old"]);
    assert!(!project.path("folder").exists());
}

#[test]
fn a_move_that_was_cut_off_between_its_two_places_loses_no_file() {
    let project = Project::new();
    project.begin(&Plan { steps: vec![project.step("a", "c", None)] });
    fs::rename(project.path("a"), super::super::commit::staged(&project.path("c"))).unwrap();
    assert_eq!(project.journal.recover().unwrap(), Recovery::TakenBack);
    assert_eq!(project.texts(), ["old", "old"]);
}

#[test]
fn a_record_of_the_first_release_opens() {
    let project = Project::new();
    project.write("a", "new");
    let path = project.path("a").to_string();
    let mut stored = Vec::new();
    for text in ["old", "new"] {
        // A map of one path, to a file of three bytes with the mode 0o644, owned by root.
        stored.extend([1, u8::try_from(path.len()).unwrap()]);
        stored.extend(path.bytes());
        stored.extend([1, 3]);
        stored.extend(text.bytes());
        stored.extend([1, 251, 0xa4, 0x81, 0, 0]);
    }
    fs::write(project.journal.folders[0].join(DONE), stored).unwrap();
    project.undo();
    assert_eq!(project.texts(), ["old", "old"]);
}
