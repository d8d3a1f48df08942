//! Advises the narrowest line of configuration that would allow what a confined program was denied.
//! It never advises turning confinement off, since the program may be a stranger's.

use std::path::Path;

const DENIALS: &[&str] = &["permission denied", "permissiondenied", "eacces", "not permitted"];
const LOOK_UPS: &[&str] =
    &["lookup address", "name resolution", "resolve host", "eai_again", "unknownhost"];

fn mentions(text: &str, words: &[&str]) -> bool {
    let text = text.to_lowercase();
    words.iter().any(|word| text.contains(word))
}

pub fn is_denial(complaint: &str) -> bool {
    mentions(complaint, DENIALS) || mentions(complaint, LOOK_UPS)
}

/// `heading` is that of the program's table. `None` if the complaint is of no denial.
pub fn remedy(complaint: &str, heading: &str) -> Option<String> {
    let denial = complaint.lines().find(|line| is_denial(line))?;
    let advice = |line: &str| Some(format!("the user can put `{line}` under {heading}"));
    if mentions(denial, LOOK_UPS) || mentions(denial, &["socket", "connect"]) {
        return advice("allow_network = true");
    }
    // A program starts its complaint with its own path, and may name no other in full.
    let starts_with_program = denial.starts_with('/') && denial.matches(": ").count() > 1;
    let subject = denial.split_once(": ").filter(|_| starts_with_program);
    let mut words = subject
        .map_or(denial, |(_, rest)| rest)
        .split(|letter: char| letter.is_whitespace() || "\"'`:,()".contains(letter));
    let Some(path) = words.rfind(|word| word.starts_with('/')).map(Path::new) else {
        return Some(format!(
            "does not say what it was denied; the user can name that in `allow_read` or \
             `allow_write` under {heading}"
        ));
    };
    // The home folder, or one above it, would allow everything.
    let home = std::env::home_dir().unwrap_or_default();
    if home.starts_with(path) {
        return Some(format!("was denied {path:?}, which holds the user's own files"));
    }
    if path.exists() && !mentions(denial, &["write", "create", "mkdir"]) {
        return advice(&format!("allow_read = [{path:?}]` or `allow_write = [{path:?}]"));
    }
    // Only what exists can be allowed.
    let existing = path.ancestors().find(|folder| folder.exists())?;
    if home.starts_with(existing) {
        let narrowest = path.ancestors().take_while(|folder| !folder.exists()).last()?;
        let line = format!("allow_write = [{narrowest:?}]");
        return Some(format!("the user can create that path and put `{line}` under {heading}"));
    }
    advice(&format!("allow_write = [{existing:?}]"))
}

#[cfg(test)]
mod tests {
    use super::remedy;

    #[test]
    fn the_advice_names_the_denied_path_and_not_the_script() {
        let advice =
            remedy("/bin/sh: 2: cannot create /usr/not-there: Permission denied", "[checks.a]");
        assert_eq!(advice.unwrap(), "the user can put `allow_write = [\"/usr\"]` under [checks.a]");
        let advice = remedy("/bin/sh: cannot touch 'stamp': Permission denied", "[checks.a]");
        assert!(advice.unwrap().starts_with("does not say what it was denied"));
    }

    #[test]
    fn neither_the_home_folder_nor_freedom_is_advised() {
        let cache = std::env::home_dir().unwrap().join("not-there");
        let advice =
            remedy(&format!("mkdir {}/a: permission denied", cache.display()), "[checks.a]");
        assert!(advice.unwrap().contains(&format!("`allow_write = [{cache:?}]`")));
        let advice = remedy("ls: cannot open directory '/': Permission denied", "[checks.a]");
        assert_eq!(advice.unwrap(), "was denied \"/\", which holds the user's own files");
        assert!(!remedy("PermissionDenied", "[checks.a]").unwrap().contains("confine"));
        assert_eq!(remedy("no licence", "[checks.a]"), None);
    }
}
