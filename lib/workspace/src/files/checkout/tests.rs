use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use super::*;
use crate::files::tree::Store;

struct Project {
    root: AbsPath,
    checkout: Checkout,
    snapshot: Snapshot,
    _temporary: TempDir,
}

impl Project {
    /// Each file holds its own name.
    fn new(tracked: &[&str], ignored: &[&str], rules: Rules) -> Self {
        let temporary = tempfile::tempdir().unwrap();
        let top = AbsPath::new(temporary.path()).unwrap().canonical();
        let root = top.join("project");
        let write = |name: &&str| {
            fs::create_dir_all(root.join(name).join("..")).unwrap();
            fs::write(root.join(name), name).unwrap();
            (root.join(name), Content { hash: xxh3_64(name.as_bytes()), version: Version::Unknown })
        };
        let snapshot = Snapshot {
            files: tracked.iter().map(write).collect(),
            ignored: ignored.iter().map(write).collect(),
            unsettled: BTreeMap::new(),
            store: Store::new(tempfile::tempfile().unwrap()).reader,
            taken: SystemTime::now() + Duration::from_secs(60),
        };
        let checkout = Checkout::new(&root, top.join("checkout"), rules);
        let mut project = Self { root, checkout, snapshot, _temporary: temporary };
        project.update();
        project
    }

    fn update(&mut self) {
        let past = Past { files: &[], store: &self.snapshot.store };
        self.checkout.update(&self.snapshot, &past).unwrap();
    }

    fn place(&self, name: &str) -> AbsPath {
        self.checkout.place_of(&self.root.join(name))
    }
}

#[test]
fn an_ignored_file_is_linked_unless_a_checker_rewrites_it() {
    let rules = Rules { rewritten: vec!["lock".into()], ..Rules::default() };
    let project = Project::new(&["a.py"], &[".env", "lock"], rules);
    assert!(project.place(".env").is_symlink());
    assert!(project.place("lock").is_file() && !project.place("lock").is_symlink());
}

#[test]
fn a_clean_checkout_has_the_dependencies_and_nothing_else_that_is_ignored() {
    let ignored = [".env", "dist/a.js", "node_modules/p/index.js", "env/pyvenv.cfg"];
    let project = Project::new(&["a.ts"], &ignored, Rules { is_clean: true, ..Rules::default() });
    assert_eq!(ignored.map(|name| project.place(name).exists()), [false, false, true, true]);
}

#[test]
fn an_update_undoes_a_checkers_writes_and_drops_what_was_built_from_a_deleted_file() {
    let rules = Rules { is_writable: true, ..Rules::default() };
    let mut project = Project::new(&["a.ts", "b.ts"], &[], rules);
    fs::write(project.place("a.ts"), "formatted").unwrap();
    fs::write(project.place("b.js"), "built").unwrap();
    assert_eq!(project.checkout.touched(), [project.root.join("a.ts")]);
    project.update();
    assert_eq!(fs::read_to_string(project.place("a.ts")).unwrap(), "a.ts");
    assert!(project.place("b.js").exists());

    fs::remove_file(project.root.join("b.ts")).unwrap();
    project.snapshot.files.remove(&project.root.join("b.ts"));
    project.update();
    assert!(!project.place("b.ts").exists() && !project.place("b.js").exists());
}

#[test]
fn a_file_renamed_since_the_snapshot_is_not_in_the_checkout() {
    let mut project = Project::new(&["old.py"], &[], Rules::default());
    let [old, new] = ["old.py", "new.py"].map(|name| project.root.join(name));
    project.snapshot.taken = SystemTime::now();
    let taken_ns = Stamp::now_ns();
    fs::rename(&old, &new).unwrap();
    // The clock of files is coarse.
    while Stamp::at(&new).unwrap().changed_ns <= taken_ns {
        fs::rename(&new, &old).and_then(|()| fs::rename(&old, &new)).unwrap();
    }
    project.update();
    assert!(!project.place("new.py").exists());
}
