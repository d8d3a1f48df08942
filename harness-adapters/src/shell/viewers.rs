//! Programs that show a file's text, and which of their arguments are files. An option that is not
//! listed here makes the command unknown.

/// Options that stand alone, and those that take a value. Short ones may be run together.
struct Options {
    flags: &'static str,
    valued: &'static str,
    long_flags: &'static [&'static str],
    long_valued: &'static [&'static str],
}

fn options(program: &str) -> Option<Options> {
    let (flags, valued, long_flags, long_valued): (_, _, &[&str], &[&str]) = match program {
        "cat" => ("AbeEnstTuv", "", &["number", "number-nonblank", "show-all"], &[]),
        "head" | "tail" => ("0123456789qv", "nc", &["quiet", "verbose"], &["lines", "bytes"]),
        "nl" => ("p", "bdfhilnsvw", &[], &["body-numbering", "number-width", "number-format"]),
        "sed" => ("nErsu", "e", &["quiet", "silent"], &["expression"]),
        "bat" | "batcat" => ("npP", "lr", &["plain", "number"], &["style", "paging", "line-range"]),
        "less" | "more" | "tac" => ("NRS", "", &[], &[]),
        _ => return None,
    };
    Some(Options { flags, valued, long_flags, long_valued })
}

/// The files that this command shows, which are none if it passes on its input. `None` if it is
/// not known to only show text. Files whose names would be expanded are left out.
pub(super) fn files<'a>(program: &str, arguments: &[Option<&'a str>]) -> Option<Vec<&'a str>> {
    let options = options(program)?;
    let (mut operands, mut values) = (Vec::new(), Vec::new());
    let mut arguments = arguments.iter().copied();
    while let Some(argument) = arguments.next() {
        match argument.and_then(|argument| argument.strip_prefix('-')) {
            None => operands.push(argument),
            Some("") => {}
            Some("-") => operands.extend(arguments.by_ref()),
            Some(option) => match value_of(option, &options)? {
                Value::None => {}
                Value::Attached(value) => values.push(Some(value)),
                Value::Next => values.push(arguments.next()?),
            },
        }
    }
    if program == "sed" {
        if values.is_empty() && !operands.is_empty() {
            values.push(operands.remove(0));
        }
        if !values.into_iter().all(|script| script.is_some_and(only_selects_lines)) {
            return None;
        }
    }
    Some(operands.into_iter().flatten().filter(|file| !file.is_empty()).collect())
}

enum Value<'a> {
    None,
    Attached(&'a str),
    Next,
}

/// `option` comes without its first dash.
fn value_of<'a>(option: &'a str, options: &Options) -> Option<Value<'a>> {
    if let Some(long) = option.strip_prefix('-') {
        return match long.split_once('=') {
            Some((name, value)) => {
                options.long_valued.contains(&name).then_some(Value::Attached(value))
            }
            None if options.long_valued.contains(&long) => Some(Value::Next),
            None => options.long_flags.contains(&long).then_some(Value::None),
        };
    }
    match option.trim_start_matches(|c| options.flags.contains(c)) {
        "" => Some(Value::None),
        rest => match rest.strip_prefix(|c| options.valued.contains(c))? {
            "" => Some(Value::Next),
            value => Some(Value::Attached(value)),
        },
    }
}

/// Whether a sed script is just addresses with `p` or `q`, such as `1,80p` or `/^class/,+20p`.
fn only_selects_lines(script: &str) -> bool {
    let mut outside_patterns = script.split('/').step_by(2).flat_map(str::chars);
    script.matches('/').count().is_multiple_of(2)
        && script.contains(['p', 'q'])
        && outside_patterns.all(|c| c.is_ascii_digit() || ",$+~;{} \npq".contains(c))
}
