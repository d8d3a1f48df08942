//! Our one line in Aider's YAML. An edit counts only if the rest of the file reads as before.

use anyhow::{Result, anyhow, bail};
use serde_json::{Map, Value};

use super::command::is_ours;
use super::json::line_end;

const KEY: &str = "lint-cmd";

/// Makes `command` the lint command, or with `None` takes ours out.
pub fn reconcile(text: &str, command: Option<&str>) -> Result<String> {
    let mut expected = parse(text)?;
    if our_command(text).as_deref() == command {
        return Ok(text.to_owned());
    }
    let mut new = without_our_line(text);
    expected.shift_remove(KEY);
    if let Some(command) = command {
        let (line, end) = (format!("{KEY}: {}", Value::from(command)), line_end(text));
        let is_open = !new.is_empty() && !new.ends_with(['\r', '\n']);
        new += &if is_open { format!("{end}{line}") } else { format!("{line}{end}") };
        expected.insert(KEY.into(), command.into());
    }
    if parse(&new).ok() != Some(expected) {
        bail!("cannot change `{KEY}` in this layout of YAML without changing other settings");
    }
    Ok(new)
}

pub fn our_command(text: &str) -> Option<String> {
    parse(text).ok()?.get(KEY)?.as_str().filter(|command| is_ours(command)).map(str::to_owned)
}

/// Ours would replace it, since a command for all languages wins over any other.
pub fn has_other_command(text: &str) -> bool {
    parse(text).is_ok_and(|settings| settings.contains_key(KEY)) && our_command(text).is_none()
}

pub fn parse(text: &str) -> Result<Map<String, Value>> {
    match serde_saphyr::from_str(text) {
        Ok(Value::Object(settings)) => Ok(settings),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(_) => bail!("line 1: the top level is not a mapping"),
        Err(error) => {
            let message = error.to_string();
            Err(anyhow!(
                "{}",
                message.lines().next().unwrap_or_default().trim_start_matches("error: ")
            ))
        }
    }
}

/// A last line that has no end of its own takes the one before it along.
fn without_our_line(text: &str) -> String {
    let is_our_line = |line: &&str| line.starts_with(KEY) && our_command(line).is_some();
    let line = text.split(['\r', '\n']).find(is_our_line);
    let Some((before, after)) = line.and_then(|line| text.rsplit_once(line)) else {
        return text.to_owned();
    };
    let ends = ["\r\n", "\n", "\r"];
    match ends.iter().find_map(|end| after.strip_prefix(end)) {
        Some(after) => format!("{before}{after}"),
        None => ends.iter().find_map(|end| before.strip_suffix(end)).unwrap_or(before).to_owned(),
    }
}
