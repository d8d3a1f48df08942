//! The errors that get planted. The tables have them.

use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;

use lsphook_workspace::config::{Config, Language};
use lsphook_workspace::files::text;

/// YAML would take it for a string if it began with the parenthesis.
const NO_PARSER_ACCEPTS: &str = "]) }{ = ( \"\n";

pub fn language<'a>(config: &'a Config, file: &AbsPath) -> Option<&'a Language> {
    config.languages.iter().find(|language| language.id == config.language_id(file))
}

pub fn exists_for(config: &Config, file: &AbsPath) -> bool {
    language(config, file).is_some_and(|language| language.plant.is_some())
}

/// What stands in for the whole of `file`.
pub fn text_for(config: &Config, file: &AbsPath) -> Text {
    match language(config, file).and_then(|language| language.plant.as_ref()) {
        Some(plant) => Text::new(format!("{}{plant}", without_error(file).as_str())),
        None => unparsable(),
    }
}

/// The same with nothing planted.
pub fn without_error(file: &AbsPath) -> Text {
    let projects = lsphook_languages::Language::of_file(file).projects;
    let text = text::read(file).ok();
    let kept = text.as_ref().and_then(|text| projects.line_above_plant(text));
    Text::new(kept.map(|line| format!("{line}\n")).unwrap_or_default())
}

pub fn unparsable() -> Text {
    Text::new(NO_PARSER_ACCEPTS.into())
}
