//! JSON, YAML and TOML, and the dialects of them that a plain parser misjudges.

use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use lsphook_workspace::config::wildcard;

use super::{Language, Projects, USUAL};

pub static DATA: Language =
    Language { ids: &["yaml", "toml", "json", "jsonc"], variables: &[], projects: &Data, ..USUAL };

/// tombi's schemas know few tools' tables, and the order of keys is a matter of taste.
const OPINIONS: [&str; 3] = ["*strict*", "table-key-not-allowed", "*-out-of-order"];

struct Data;

impl Projects for Data {
    /// Each tool defines its own tags, as CloudFormation does `!Ref`. And no schema is fetched.
    fn is_artefact(&self, _: &AbsPath, _: &Text, finding: &Finding) -> bool {
        let is_unknown =
            ["Unresolved tag: ", "unsupported reference: ", "Unable to load schema from 'http"]
                .iter()
                .any(|start| finding.message.starts_with(start));
        let is_opinion = OPINIONS.iter().any(|code| wildcard(code, &finding.code));
        // It is a mere warning only where comments are allowed, and there it is allowed too.
        is_unknown || is_opinion || (finding.message == "Trailing comma" && !finding.is_error())
    }

    fn is_generated(&self, file: &AbsPath) -> bool {
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        ["-lock", ".lock", "-shrinkwrap"].iter().any(|end| stem.ends_with(end))
    }

    /// In Helm and Jinja a line may be nothing but a directive. Elsewhere `{{` stands only in text.
    fn is_foreign(&self, file: &AbsPath, text: &Text) -> Option<&'static str> {
        let is_chart = || {
            file.ancestors().any(|folder| {
                folder.ends_with("templates") && folder.join("../Chart.yaml").exists()
            })
        };
        let is_directive = |line: &str| {
            line.trim_start().starts_with("{%")
                || (line.starts_with("{{") && line.trim_end().ends_with("}}"))
        };
        let is_template =
            text.as_str().contains("{{") && is_chart() || text.lines().any(is_directive);
        is_template.then_some("it is a template")
    }
}
