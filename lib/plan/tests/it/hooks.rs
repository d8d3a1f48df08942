//! pre-commit, prek and lefthook.

use crate::Project;

const CONFIG: &str = ".pre-commit-config.yaml";

#[test]
fn hooks_that_are_not_installed() {
    let config = r"exclude: ^vendor/
repos:
  - repo: https://example.invalid/mirrors-mypy
    rev: 12e4567
    hooks:
      - {id: mypy, args: [--strict], files: ^(?!tests/)}
      - {id: ruff-format}
      - {id: trailing-whitespace}
      - {id: pyright, stages: [manual]}
      - {id: pylint, stages: [manual]}
      - {id: flake8, files: (?<!_pb2)\.py$}
  - repo: local
    hooks:
      - {id: web, entry: npm run lint --, language: system, types: [ts]}
      - {id: vet, entry: bash -c 'go vet ./...', language: system, pass_filenames: false}
";
    let files = [(CONFIG, config), ("package.json", r#"{"scripts": {"lint": "eslint"}}"#)];
    Project::with_steps(&["pre-commit run -a", "pre-commit run -a --hook-stage manual pyright"], &files).expect(
        r".pre-commit-config.yaml:6 check: mypy --strict <\.(py|pyw)$|\.(pyi)$> <not ^vendor/> <not ^(?:tests/)> [needs pre-commit install-hooks]
          .pre-commit-config.yaml:7 check: ruff format --force-exclude <\.(py|pyw)$|\.(pyi)$|\.(ipynb)$> <not ^vendor/> [Changes] [needs pre-commit install-hooks]
          .pre-commit-config.yaml:14 check: eslint <\.(cts|mts|ts)$> <not ^vendor/>
          .pre-commit-config.yaml:15 check: go vet ./...
          .pre-commit-config.yaml:9 check: pyright <\.(py|pyw)$|\.(pyi)$> <not ^vendor/> [needs pre-commit install-hooks]
          .pre-commit-config.yaml:11 Unreadable: pre-commit run --all-files flake8 (lsphook cannot use its pattern (?<!_pb2)\.py$)
          .pre-commit-config.yaml:8 Static: pre-commit run --all-files (these hooks are not installed, or only pre-commit can run them: trailing-whitespace)",
    );
}

/// A package that installs with no network, since it is its own build backend.
const BACKEND: &str = r#"
import zipfile

def build_wheel(folder, *_, **__):
    with zipfile.ZipFile(f"{folder}/tidy-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tidy.py", "def main(): pass")
        wheel.writestr("tidy-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tidy\nVersion: 1\n")
        wheel.writestr("tidy-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("tidy-1.dist-info/entry_points.txt", "[console_scripts]\ntidy = tidy:main\n")
        wheel.writestr("tidy-1.dist-info/RECORD", "")
    return "tidy-1-py3-none-any.whl"
"#;

fn installed_hook_has_its_own_environment(runner: &str) {
    let hooks = Project::new(&[
        (
            ".pre-commit-hooks.yaml",
            "- {id: tidy, name: tidy, entry: tidy, args: [--all], language: python, types: [text]}\n\
             - {id: lock, name: lock, entry: uv lock, language: python}\n",
        ),
        (
            "pyproject.toml",
            "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n",
        ),
        ("backend.py", BACKEND),
    ]);
    hooks.run("git -c user.name=a -c user.email=a@example.com -c commit.gpgsign=false commit -qm Hooks && git tag v1.0");
    let config = format!(
        "repos:\n  - repo: {}\n    rev: v1.0\n    hooks: [{{id: tidy}}, {{id: lock}}]\n",
        hooks.top.display()
    );
    let project = Project::new(&[(CONFIG, &config)]);
    let before = project.plan();
    assert!(before.commands.is_empty() && before.inputs.is_current(&project.top));

    project.run(&format!("{runner} install-hooks"));
    assert!(!before.inputs.is_current(&project.top));
    project.expect(
        ".pre-commit-config.yaml:4 check: tidy --all <> <not binary> [Changes] [own environment]
         .pre-commit-config.yaml:4 Static: pre-commit run --all-files (these hooks are not installed, or only pre-commit can run them: lock)",
    );
    assert!(project.plan().commands[0].programs.as_ref().unwrap().join("tidy").is_file());
}

#[test]
fn hook_that_pre_commit_has_installed() {
    installed_hook_has_its_own_environment("pre-commit");
}

#[test]
fn hook_that_prek_has_installed() {
    installed_hook_has_its_own_environment("prek");
}

#[test]
fn prek_toml() {
    let config = "[[repos]]\nrepo = \"local\"\n\n[[repos.hooks]]\nid = \"types\"\nentry = \"mypy --strict\"\n\
        language = \"system\"\nfiles = { glob = \"app/*.py\" }\n";
    Project::with_steps(&["prek run --all-files"], &[("prek.toml", config)])
        .expect(r"prek.toml:5 check: mypy --strict <^app/[^/]*\.py$>");
}

#[test]
fn lefthook() {
    let config = "\
pre-commit:
  commands:
    lint: {root: web/, glob: '*.ts', run: 'npx eslint {staged_files}'}
    off: {run: xo, skip: true}
pre-push:
  jobs:
    - group: {jobs: [{run: mypy}]}
commit-msg:
  jobs: [{run: 'typos {1}'}]
";
    Project::new(&[("lefthook.yml", config), ("web/a.ts", "")]).expect(
        r"lefthook.yml:3 check in web: eslint <^.*\.ts$ & ^web/>
          lefthook.yml:7 check: mypy",
    );
}
