//! Which files pre-commit gives a hook, as regular expressions.

use regex::Regex;

use crate::plan::FileFilter;
use crate::yaml::Node;

const BINARY: &str = "7z a bin bmp bz2 class db dll dylib eot exe gif gz ico icns jar jpeg jpg mo mp3 mp4 npy npz o \
    ogg otf parquet pdf pickle pkl png pyc so sqlite tar tgz tif tiff ttf wasm wav webp whl woff woff2 xlsx xz zip zst";
/// The endings of the types whose name is not their only ending.
const TYPES: &[(&str, &str)] = &[
    ("bash", "bash sh"),
    ("binary", BINARY),
    ("c", "c h"),
    ("c#", "cs"),
    ("c++", "c++ cc cpp cxx h hh hpp hxx inl ipp tpp"),
    ("cuda", "cu cuh"),
    ("cython", "pxd pxi pyx"),
    ("html", "htm html"),
    ("image", "bmp gif ico jpeg jpg png svg tif tiff webp"),
    ("ini", "cfg ini"),
    ("javascript", "cjs js mjs"),
    ("jinja", "j2 jinja jinja2"),
    ("jupyter", "ipynb"),
    ("kotlin", "kt kts"),
    ("markdown", "markdown md"),
    ("objective-c", "m"),
    ("plain-text", "txt"),
    ("python", "py pyw"),
    ("ruby", "rb"),
    ("rust", "rs"),
    ("shell", "bash bats sh zsh"),
    ("terraform", "tf tfvars"),
    ("ts", "cts mts ts"),
    ("yaml", "yaml yml"),
];
/// The types that go by a file's name.
const NAMED: &[(&str, &str)] = &[
    ("dockerfile", r"(^|/)Dockerfile[^/]*$"),
    ("go-mod", r"(^|/)go\.mod$"),
    ("makefile", r"(^|/)(GNUm|M|m)akefile$|\.mk$"),
    ("pyproject", r"(^|/)pyproject\.toml$"),
];

/// The error is a pattern that cannot be used.
pub fn of_hook(config: &Node, hook: &Node) -> Result<FileFilter, String> {
    let mut filter = FileFilter::default();
    for node in [config, hook] {
        let include = pattern(&node["files"]);
        // `^(?!tests/)` is how a configuration excludes within `files`.
        match split_lookahead(&include) {
            Some((refused, rest)) => {
                filter.exclude.push(format!("^(?:{refused})"));
                filter.include.push(format!("^{rest}"));
            }
            None => filter.include.push(include),
        }
        filter.exclude.push(pattern(&node["exclude"]));
    }
    for name in hook["types"].texts() {
        match &*name {
            "file" | "non-executable" => {}
            "text" => filter.exclude.push(type_pattern("binary")),
            _ => filter.include.push(type_pattern(&name)),
        }
    }
    let any_of = hook["types_or"].texts();
    if any_of.iter().any(|name| name == "text") {
        filter.exclude.push(type_pattern("binary"));
    } else if !any_of.iter().any(|name| name == "file") {
        filter
            .include
            .push(any_of.iter().map(|name| type_pattern(name)).collect::<Vec<_>>().join("|"));
    }
    filter.exclude.extend(hook["exclude_types"].texts().iter().map(|name| type_pattern(name)));

    filter.include.retain(|pattern| !["", "^"].contains(&&**pattern));
    filter.exclude.retain(|pattern| !["", "^$"].contains(&&**pattern));
    let unusable =
        filter.include.iter().chain(&filter.exclude).find(|pattern| Regex::new(pattern).is_err());
    match unusable {
        Some(pattern) => Err(pattern.clone()),
        None => Ok(filter),
    }
}

/// A regular expression, or prek's `glob` table.
fn pattern(node: &Node) -> String {
    if node.is_map() {
        return any_glob(&node["glob"].texts(), true);
    }
    // YAML ends a block with a line break, which only a verbose pattern ignores.
    let text = node.text();
    let text = if text.contains("(?x") { text.trim() } else { text };
    text.replace(r"\Z", r"\z")
}

/// One regular expression for some globs. It is empty if there are none.
pub fn any_glob(globs: &[String], stops_at_slash: bool) -> String {
    let convert = |glob: &String| {
        let glob =
            globset::GlobBuilder::new(glob).literal_separator(stops_at_slash).build().ok()?;
        Some(glob.regex().trim_start_matches("(?-u)").to_owned())
    };
    globs.iter().filter_map(convert).collect::<Vec<_>>().join("|")
}

fn split_lookahead(pattern: &str) -> Option<(&str, &str)> {
    let inner = pattern.strip_prefix("^(?!")?;
    let mut depth = 1;
    let mut letters = inner.char_indices();
    while let Some((index, letter)) = letters.next() {
        match letter {
            '\\' => drop(letters.next()),
            '(' => depth += 1,
            ')' if depth == 1 => return Some((&inner[..index], &inner[index + 1..])),
            ')' => depth -= 1,
            _ => {}
        }
    }
    None
}

fn type_pattern(name: &str) -> String {
    if let Some((_, pattern)) = NAMED.iter().find(|(known, _)| *known == name) {
        return (*pattern).to_owned();
    }
    let endings =
        TYPES.iter().find(|(known, _)| *known == name).map_or(name, |(_, endings)| endings);
    let endings: Vec<String> = endings.split_whitespace().map(regex::escape).collect();
    format!(r"\.({})$", endings.join("|"))
}
