//! A project's packages: those that it has installed, and its own that use each other.

use lsphook_model::path::AbsPath;
use lsphook_plan::{Command, Role};
use serde_json::{Value, json};

use lsphook_tools::launch::{Cause, Unavailable};
use lsphook_tools::programs;
use lsphook_tools::project::{Project, expand_members};
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::CheckerSpec;

pub const INSTALLED: &str = "node_modules";
const DEPENDENCY_KINDS: [&str; 3] = ["dependencies", "devDependencies", "peerDependencies"];
pub const BUILD_FOLDERS: [&str; 6] = ["dist", "build", "lib", "out", "esm", "types"];
const VUE_PLUGIN: &str = "@vue/typescript-plugin";

pub fn project(survey: &Survey, root: AbsPath) -> Project {
    let mut project = Project::at(root.clone(), &[]);
    project.dependencies = vec![root.join(INSTALLED)];
    // Node looks in every folder above, and a package may be a link to anywhere.
    for folder in
        root.ancestors().map(|above| above.join(INSTALLED)).filter(|folder| folder.is_dir())
    {
        let listing = survey.listing(&folder);
        let scoped = listing.iter().filter(|name| name.starts_with('@')).flat_map(|scope| {
            Vec::from_iter(
                survey.listing(&folder.join(scope)).iter().map(|name| format!("{scope}/{name}")),
            )
        });
        let links = listing
            .iter()
            .cloned()
            .chain(scoped)
            .map(|name| folder.join(name))
            .filter(|path| path.is_symlink());
        let outside = links
            .map(|link| link.canonical())
            .filter(|target| !target.starts_with(&survey.workspace));
        project.linked.extend(outside.map(|target| {
            target.ancestors().find(|folder| folder.ends_with(INSTALLED)).unwrap_or(target)
        }));
        project.linked.push(folder);
    }
    let stores = [".yarn/berry/cache", ".deno"].into_iter().filter_map(|path| survey.in_home(path));
    let deno = survey
        .path_variable("DENO_DIR")
        .or_else(|| Some(survey.folder_of("XDG_CACHE_HOME", ".cache")?.join("deno")));
    project.readable.extend(stores.chain(deno));
    let holder =
        survey.upwards(&root).find(|folder| folder.join("node_modules/typescript").exists());
    project.variables.insert(
        "typescript_lib",
        json!(holder.map(|holder| holder.join("node_modules/typescript/lib"))),
    );
    project
}

/// The loader of a project that Yarn has installed with no `node_modules`.
pub fn plug_and_play(survey: &Survey, folder: &AbsPath) -> Option<AbsPath> {
    survey
        .upwards(folder)
        .find(|above| survey.has(above, ".pnp.cjs"))
        .map(|holder| holder.join(".pnp.cjs"))
}

/// The folder whose `node_modules` has Vue's plugin for TypeScript: the project's, else the user's.
pub fn vue_plugin(
    survey: &Survey,
    spec: &CheckerSpec,
    anchor: &AbsPath,
) -> Result<AbsPath, Unavailable> {
    let programs = [spec.command[0].as_str(), "vue-tsc", "vue-language-server"];
    let programs = programs.into_iter().flat_map(|name| programs::on_path(survey, name));
    let own = survey.upwards(anchor).filter(|_| !survey.config.restricted);
    let mut folders = own.chain(programs.flat_map(|program| program.canonical().ancestors()));
    let found =
        folders.find(|folder| survey.watch(&folder.join(INSTALLED).join(VUE_PLUGIN)).is_some());
    let reason = format!(
        "Vue's plugin for TypeScript is not installed; install it with `npm install -g {VUE_PLUGIN}`"
    );
    found.ok_or_else(|| Unavailable::new(Cause::Missing, spec, reason))
}

pub fn depends_on(manifest: &Value, name: &str) -> bool {
    DEPENDENCY_KINDS.iter().any(|kind| manifest[kind].get(name).is_some())
}

/// The packages that this folder's manifest gathers.
pub fn members(survey: &Survey, folder: &AbsPath) -> Vec<AbsPath> {
    let (npm, pnpm) = (
        survey.document(&folder.join("package.json")),
        survey.document(&folder.join("pnpm-workspace.yaml")),
    );
    let lists = [&npm["workspaces"], &npm["workspaces"]["packages"], &pnpm["packages"]];
    lists.into_iter().flat_map(|list| expand_members(folder, list)).collect()
}

/// The workspace's packages that the one in `folder` depends on, directly or through others.
pub fn used_members(survey: &Survey, folder: &AbsPath) -> Vec<AbsPath> {
    let manifest = |package: &AbsPath| survey.document(&package.join("package.json"));
    let mut unused: Vec<_> =
        survey.upwards(folder).flat_map(|above| members(survey, &above)).collect();
    let mut used = Vec::new();
    let mut waiting = vec![folder.clone()];
    while let Some(user) = waiting.pop() {
        let needs = manifest(&user);
        let is_needed = |member: &mut AbsPath| {
            manifest(member)["name"].as_str().is_some_and(|name| depends_on(&needs, name))
        };
        for member in unused.extract_if(.., is_needed) {
            used.push(member.clone());
            waiting.push(member);
        }
    }
    used
}

/// Says so if other packages know the file's package only by what it was last built into.
pub fn stale_build(survey: &Survey, file: &AbsPath) -> Option<String> {
    // The checks then run after CI's own builds, in a checkout.
    let builds = |command: &Command| {
        command.role == Role::Build
            || super::tsc::emits(survey, &survey.workspace.join(&command.folder), &command.words)
    };
    if survey.plan.commands.iter().any(builds) {
        return None;
    }
    let package =
        survey.upwards(&file.parent()?).find(|folder| survey.has(folder, "package.json"))?;
    let manifest = survey.document(&package.join("package.json"));
    let (name, exports) = (manifest["name"].as_str()?, manifest["exports"].to_string());
    let entries = ["types", "typings", "main"].iter().filter_map(|key| manifest[key].as_str());
    let entries: Vec<_> = exports
        .split('"')
        .filter(|word| word.starts_with("./") && word.contains('.'))
        .chain(entries)
        .collect();
    let is_source = |entry: &&str| {
        [".ts", ".tsx"].iter().any(|ending| entry.ends_with(ending)) && !entry.contains(".d.")
    };
    let mut tops =
        entries.iter().filter_map(|entry| entry.trim_start_matches("./").split('/').next());
    let build =
        tops.find(|top| BUILD_FOLDERS.contains(top)).filter(|_| !entries.iter().any(is_source))?;
    if !file.starts_with(package.join("src")) {
        return None;
    }
    let mut users: Vec<_> =
        survey.upwards(&package).flat_map(|folder| members(survey, &folder)).collect();
    users.retain(|user| {
        let config = super::configs::merged(survey, &user.join("tsconfig.json"));
        let sees_source = config["compilerOptions"]["paths"].get(name).is_some()
            || super::configs::references(survey, &user.join("tsconfig.json"))
                .iter()
                .any(|output| output.starts_with(&package));
        depends_on(&survey.document(&user.join("package.json")), name) && !sees_source
    });
    let users =
        users.iter().map(|user| format!("{}/", user.relative_to(&survey.workspace).display()));
    let users = Some(lsphook_engine::report::first_few(users)).filter(|text| !text.is_empty())?;
    Some(format!(
        "its users in {users} see `{name}` through its {build} folder, which is stale until the package is built"
    ))
}
