//! The project's TypeScript version picks the server. Version 7 and those before it disagree, so
//! neither ever stands in for the other.

use lsphook_model::path::AbsPath;
use serde_json::json;

use super::packages;
use lsphook_tools::launch::{Cause, Unavailable};
use lsphook_tools::project::{Project, marked};
use lsphook_tools::survey::Survey;
use lsphook_tools::{probe, programs};
use lsphook_workspace::config::{CheckerSpec, Origin};

const FIRST_NATIVE: u32 = 7;
/// The strategies for the server of that version, and for those that wrap an earlier one.
pub(super) const NATIVE: &str = "typescript-native";
pub(super) const WRAPPED: &str = "tsserver";

/// An installed `typescript` package.
#[derive(Clone)]
pub(super) struct Package {
    /// With links resolved.
    pub folder: AbsPath,
    version: String,
}

impl Package {
    fn at(survey: &Survey, folder: &AbsPath) -> Option<Self> {
        let manifest = folder.join("package.json");
        survey.watch(&manifest)?;
        let version = survey.document(&manifest)["version"].as_str()?.to_owned();
        Some(Self { folder: folder.canonical(), version })
    }

    pub fn of_project(survey: &Survey, folder: &AbsPath) -> Option<Self> {
        let places = [("node_modules", "typescript"), (".yarn", "sdks/typescript")];
        let mut present = places.into_iter().filter(|(top, _)| survey.has(folder, top));
        present.find_map(|(top, rest)| Self::at(survey, &folder.join(top).join(rest)))
    }

    /// The one that Node would load for this program.
    fn beside(survey: &Survey, program: &AbsPath) -> Option<Self> {
        let places =
            program.canonical().ancestors().map(|folder| folder.join("node_modules/typescript"));
        places.filter(|place| place.exists()).find_map(|place| Self::at(survey, &place))
    }

    pub fn is_native(&self) -> bool {
        is_native(&self.version) == Some(true)
    }
}

/// Whether it is TypeScript's own server or a wrapper of it, and so must suit the project's version.
pub(super) fn runs_typescript(spec: &CheckerSpec) -> bool {
    has_strategy(spec, NATIVE) || has_strategy(spec, WRAPPED) || !spec.built_in
}

pub(super) fn has_strategy(spec: &CheckerSpec, name: &str) -> bool {
    spec.as_server().is_some_and(|server| server.strategy == name)
}

pub(super) fn resolve(
    survey: &Survey,
    spec: &CheckerSpec,
    anchor: &AbsPath,
) -> Result<(AbsPath, Project), Unavailable> {
    let own = survey
        .upwards(anchor)
        .find_map(|folder| Some((Package::of_project(survey, &folder)?, folder)));
    let root = match &own {
        Some((package, holder)) => shared_root(survey, package, holder),
        None => (survey.crawlable_workspace(anchor))
            .or_else(|| {
                marked(survey, spec, anchor).filter(|folder| survey.may_crawl(folder)).last()
            })
            .unwrap_or_else(|| anchor.clone()),
    };
    let wanted = own
        .as_ref()
        .map(|(package, _)| package.version.clone())
        .or_else(|| declared(survey, anchor));
    let native = has_strategy(spec, NATIVE);
    if let Some(version) = wanted.as_ref().filter(|version| is_native(version) == Some(!native)) {
        let reason = format!("{} does not serve the project's TypeScript {version}", spec.name);
        return Err(Unavailable::new(Cause::Unsuited, spec, reason));
    }

    if own.is_none() && packages::plug_and_play(survey, anchor).is_some() {
        let reason = format!(
            "{} cannot see Yarn's packages; `yarn dlx @yarnpkg/sdks base` mends that",
            spec.name
        );
        return Err(Unavailable::new(Cause::Unsuited, spec, reason));
    }
    let mut project = packages::project(survey, root.clone());
    project.linked.extend(own.iter().map(|(package, _)| package.folder.join("..")));
    if spec.languages.iter().any(|id| id == "vue") {
        let location = packages::vue_plugin(survey, spec, anchor)?;
        project.linked.push(location.join("node_modules"));
        project.variables.insert("vue_plugin", json!(location));
    }
    // Packages of one monorepo can differ in version and still share a root.
    project.identity = json!(
        own.as_ref().filter(|(_, holder)| *holder != root).map(|(package, _)| &package.folder)
    );
    let is_withheld = own.is_some() && survey.config.restricted;
    let own = own.map(|(package, _)| package).filter(|_| !is_withheld);
    let found = if native {
        native_server(survey, spec, &root, own)
    } else {
        wrapper(survey, spec, &root, own)
    };
    let (program, package) = found.map_err(|refusal| match &wanted {
        Some(version) if is_withheld && (native || refusal.cause == Cause::Unsuited) => {
            Unavailable::restricted(
                survey,
                spec,
                &format!("the project has its own TypeScript {version}"),
            )
        }
        Some(version) if native && refusal.cause == Cause::Unsuited => {
            let reason =
                format!("the project's TypeScript {version} is not installed; run `npm install`");
            Unavailable::new(Cause::Missing, spec, reason)
        }
        _ => refusal,
    })?;
    if is_withheld && package.is_none() {
        // Left to itself, the server would load the project's.
        return Err(Unavailable::restricted(survey, spec, "the project has its own TypeScript"));
    }

    project.variables.insert(
        "typescript_lib",
        json!(package.as_ref().map(|package| package.folder.join("lib"))),
    );
    project.linked.extend(package.iter().map(|package| package.folder.join("..")));
    project.revision = json!(package.as_ref().map(|package| &package.version));
    project.description =
        package.map(|package| format!("TypeScript {} at {}", package.version, package.folder));
    Ok((program, project))
}

pub(super) fn any_native_server(
    survey: &Survey,
    spec: &CheckerSpec,
    folder: &AbsPath,
) -> Result<AbsPath, Unavailable> {
    let own = Package::of_project(survey, folder)
        .filter(|package| package.is_native() && !survey.config.restricted);
    let missing =
        |_| programs::missing(spec, &format!("{} is not installed in version 7", spec.name));
    native_server(survey, spec, folder, own).map(|(program, _)| program).map_err(missing)
}

type Found = Result<(AbsPath, Option<Package>), Unavailable>;

fn native_server(
    survey: &Survey,
    spec: &CheckerSpec,
    root: &AbsPath,
    own: Option<Package>,
) -> Found {
    if let Some(package) = own.filter(|_| spec.command_origin == Origin::BuiltIn) {
        let manifest = survey.document(&package.folder.join("package.json"));
        let program = package.folder.join(manifest["bin"]["tsc"].as_str().unwrap_or("bin/tsc"));
        if survey.watch(&program).is_none() {
            return Err(Unavailable::new(Cause::Unsuited, spec, "tsc is not installed"));
        }
        let broken = |why| format!("the project's tsc cannot run ({why})");
        probe::check(survey, spec, &program, root)
            .map_err(|why| Unavailable::new(Cause::Missing, spec, broken(why)))?;
        return Ok((program, Some(package)));
    }
    let suits = |program: &AbsPath| {
        let asked = || {
            let answer = probe::run(survey, spec, program, &["--version".into()], &root.join("/"));
            is_native(&answer.ok()??.1)
        };
        let packaged = || package_of(survey, program).map(|package| package.is_native());
        spec.command_origin != Origin::BuiltIn || packaged().or_else(asked) == Some(true)
    };
    let program =
        programs::find(survey, spec, root, suits).map_err(|refusal| match spec.command_origin {
            // Most copies of `tsc` are no server, so nothing is amiss with this one.
            Origin::BuiltIn => Unavailable { cause: Cause::Unsuited, ..refusal },
            _ => refusal,
        })?;
    let package = package_of(survey, &program);
    Ok((program, package))
}

fn wrapper(survey: &Survey, spec: &CheckerSpec, root: &AbsPath, own: Option<Package>) -> Found {
    let program = programs::find(survey, spec, root, |_| true)?;
    let usable = |package: &Package| {
        let is_withheld =
            survey.config.restricted && programs::is_projects(survey, &package.folder);
        !package.is_native() && !is_withheld
    };
    let on_path = || {
        programs::on_path(survey, "tsc")
            .filter_map(|program| package_of(survey, &program))
            .find(usable)
    };
    let package = own.or_else(|| Package::beside(survey, &program).filter(usable)).or_else(on_path);
    // One from another kind of package may know of a TypeScript that we do not.
    if package.is_none() && program.canonical().iter().any(|part| part == "node_modules") {
        return Err(programs::missing(
            spec,
            &format!("{} has no TypeScript 5 or 6 to run", spec.name),
        ));
    }
    Ok((program, package))
}

/// The package that a `tsc` belongs to.
pub(super) fn package_of(survey: &Survey, tsc: &AbsPath) -> Option<Package> {
    let folder = tsc.canonical().join("../..");
    Package::at(survey, &folder).filter(|_| folder.join("lib").is_dir())
}

/// The outermost folder that shares this package, as the packages of a pnpm monorepo do.
fn shared_root(survey: &Survey, package: &Package, holder: &AbsPath) -> AbsPath {
    let shares = |folder: &AbsPath| {
        package.folder.starts_with(folder.join("node_modules"))
            || Package::of_project(survey, folder).is_some_and(|own| own.folder == package.folder)
    };
    survey.upwards(holder).filter(shares).last().unwrap_or_else(|| holder.clone())
}

/// The version that the nearest `package.json` asks for, unless it would take any later one.
fn declared(survey: &Survey, anchor: &AbsPath) -> Option<String> {
    let range = survey.upwards(anchor).find_map(|folder| {
        let manifest = survey.document(&folder.join("package.json"));
        let kinds = ["devDependencies", "dependencies"];
        kinds.iter().find_map(|kind| manifest[kind]["typescript"].as_str().map(str::to_owned))
    })?;
    range
        .starts_with(|first: char| first.is_ascii_digit() || "^~=".contains(first))
        .then_some(range)
}

/// By the first number in the text.
fn is_native(version: &str) -> Option<bool> {
    let major =
        version.split(|letter: char| !letter.is_ascii_digit()).find(|part| !part.is_empty())?;
    Some(major.parse::<u32>().ok()? >= FIRST_NATIVE)
}
