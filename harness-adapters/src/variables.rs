//! The variables that belong to a harness. They hold keys, session ids and even file text, none of
//! which a language server should get or be told apart by.

const PREFIXES: &[&str] = &[
    "AIDER_",
    "ANTHROPIC_",
    "CLAUDE_",
    "CLINE_",
    "CODEX_",
    "COPILOT_",
    "CURSOR_",
    "DROID_",
    "FACTORY_",
    "GEMINI_",
    "GOOGLE_GEMINI_",
    "GOOGLE_GENAI_",
    "GOOGLE_VERTEX_",
    "OPENAI_",
    "OPENCODE_",
    "OPENROUTER_",
];

const NAMES: &[&str] = &[
    "AGENT",
    "AI_AGENT",
    "CLAUDECODE",
    "COREPACK_ENABLE_AUTO_PIN",
    "NoDefaultCurrentDirectoryInExePath",
    "OPENCODE",
    "PLUGIN_DATA",
    "PLUGIN_ROOT",
];

/// Under these names an agent's shell knows the session that it belongs to.
pub const SESSION_VARIABLES: [&str; 3] =
    ["CLAUDE_CODE_SESSION_ID", "CODEX_SESSION_ID", "COPILOT_AGENT_SESSION_ID"];

/// Lower-case names that are the user's own, by convention.
const PROXIES: &[&str] = &["all_proxy", "ftp_proxy", "http_proxy", "https_proxy", "no_proxy"];

/// Whether a harness sets this variable for its own ends, so that servers must not get it.
pub fn is_harness_variable(name: &str) -> bool {
    NAMES.contains(&name)
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || name.ends_with("_API_KEY")
        || is_payload_field(name)
}

/// Droid exports every top-level string of its payload, and new fields come with new versions.
fn is_payload_field(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && !name.contains(|c: char| c.is_ascii_uppercase())
        && !PROXIES.contains(&name)
        && !name.starts_with("npm_config_")
}
