//! What a project file takes from outside its own folder.

use lsphook_model::path::AbsPath;
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::read_text;

/// MSBuild reads these in every folder above a project.
const INHERITED: [&str; 2] = ["Directory.Build.props", "Directory.Build.targets"];
/// Each element that brings in code, and its attribute with the paths.
const LINKS: [(&str, &str); 3] =
    [("ProjectReference", "Include"), ("Compile", "Include"), ("Import", "Project")];

/// The folders whose code a build of the project reads. `None` if only MSBuild can tell.
pub fn folders(survey: &Survey, project: &AbsPath) -> Option<Vec<AbsPath>> {
    let mut folders = Vec::new();
    // Each with the folder of the project that reads it, from which its items' paths start.
    let mut files = vec![(project.clone(), project.parent()?)];
    let mut done = 0;
    while let Some((file, home)) = files.get(done).cloned() {
        done += 1;
        let mut found = Vec::new();
        if is_project(&file) {
            folders.push(home.clone());
            for above in survey.upwards(&home) {
                let names = INHERITED.iter().filter(|name| survey.has(&above, name));
                found.extend(names.map(|name| (above.join(name), home.clone())));
            }
        }
        for (element, path) in links(survey, &file)? {
            let start = if element == "Import" { file.parent()? } else { home.clone() };
            let (fixed, pattern) = path.split_once('*').unwrap_or((&path, ""));
            let target = start.join(fixed);
            match element {
                "Compile" if fixed.ends_with('/') => folders.push(target),
                "Compile" => folders.push(target.parent()?),
                _ if !pattern.is_empty() => return None,
                "Import" => {
                    // A shared project keeps its code beside the file that lists it.
                    folders.extend(target.parent().filter(|_| path.ends_with(".projitems")));
                    found.push((target, home.clone()));
                }
                _ => found.push((target.clone(), target.parent()?)),
            }
        }
        found.retain(|new| !files.contains(new));
        files.append(&mut found);
    }
    folders.sort();
    folders.dedup();
    Some(folders)
}

fn is_project(file: &AbsPath) -> bool {
    file.extension().is_some_and(|ending| ending.to_string_lossy().ends_with("proj"))
}

fn links(survey: &Survey, file: &AbsPath) -> Option<Vec<(&'static str, String)>> {
    survey.watch(file)?;
    let text = read_text(file).ok()?;
    let document = roxmltree::Document::parse(&text).ok()?;
    let own_folder = format!("{}/", file.parent()?);
    let mut links = Vec::new();
    for (element, attribute) in LINKS {
        let nodes = document.descendants().filter(|node| node.has_tag_name(element));
        for paths in nodes.filter_map(|node| node.attribute(attribute)) {
            let paths =
                paths.replace("$(MSBuildThisFileDirectory)", &own_folder).replace('\\', "/");
            if paths.contains(['$', '@']) {
                return None;
            }
            links.extend(paths.split(';').map(|path| (element, path.trim().to_owned())));
        }
    }
    Some(links)
}
