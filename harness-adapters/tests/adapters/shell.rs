//! What shell commands read, patch and leave running.

use lsphook_adapters::shell::{Dialect, parse, parse_as};
use proptest::prelude::*;

use crate::seeded;

fn reads(command: &str) -> Vec<String> {
    let files = parse(command).reads.into_iter();
    files.map(|file| file.folder.join(file.path).display().to_string()).collect()
}

#[test]
fn commands_that_show_files() {
    for (command, files) in [
        ("cat a.py 'b c.py' d\\ e.py", &["a.py", "b c.py", "d e.py"][..]),
        ("sed -n '1,200p' a.py", &["a.py"]),
        ("sed -ne '/^class A/,+20p' -e '$p' a.py", &["a.py"]),
        ("nl -ba a.py | sed -n '10,80p'", &["a.py"]),
        ("nl -b a -w 3 a.py |\n  head", &["a.py"]),
        ("head -n 50 a.py; tail -50 b.py && tail -n +3 c.py", &["a.py", "b.py", "c.py"]),
        ("head --lines=5 -- -a.py", &["-a.py"]),
        ("head < a.py", &["a.py"]),
        ("LC_ALL=C /bin/cat -n \\\n  a.py 2>&1 # b.py", &["a.py"]),
        ("cat a.py 2>/dev/null || cat b.py", &["a.py"]),
        ("cd src/x && cat a.py && cd .. && cat b.py", &["src/x/a.py", "src/b.py"]),
        ("cd src || exit 1; cat a.py", &["src/a.py"]),
        ("(cd src && cat a.py); cat b.py", &["src/a.py", "b.py"]),
        ("bash -lc 'cd src; cat a.py'; cat b.py", &["src/a.py", "b.py"]),
        ("cd \"$dir\"; cat a.py /b.py; cd /c; cat d.py", &["/b.py", "/c/d.py"]),
        ("echo $(cat x.py); cat $y *.py ~/z.py a.py", &["a.py"]),
        ("python - <<'E'\ncat x.py\nE\ncat 'app/[id].ts'", &["app/[id].ts"]),
    ] {
        assert_eq!(reads(command), files, "{command}");
    }
}

#[test]
fn commands_that_do_not_or_may_not() {
    for command in [
        "sed -i 's/a/b/' a.py",
        "sed -ni 1p a.py",
        "sed -n --in-place 1p a.py",
        "sed 's/a/b/p' a.py",
        "sed -n '1,5w b.py' a.py",
        "cat a.py > b.py",
        "cat a.py &>/dev/null",
        "cat > a.py <<E\nx\nE",
        "cat a.py | wc -l",
        "cat a.py | python | head",
        "(cat a.py) > b.py",
        "{ cat a.py; cat b.py; } > c.py",
        "bash -c 'cat a.py' | wc",
        "tail -f a.py",
        "rg -n cat a.py",
        "echo 'x; cat a.py'",
        "if false; then\ncat a.py\nfi",
        "f() { cat a.py; }",
        "true || (ls; cat a.py)",
        "cd -; cat a.py",
        "cat 'a.py",
        "cat < ''",
    ] {
        assert_eq!(reads(command), [""; 0], "{command}");
    }
}

#[test]
fn commands_that_outlive_their_call() {
    for command in ["make &", "(sleep 1; gen) & echo", "nohup gen", "setsid gen", "sh -c 'gen &'"] {
        assert!(parse(command).background, "{command}");
    }
    for command in ["a && b", "a 2>&1", "a &> f", "a |& b", "echo '&' nohup", "a & b & wait"] {
        assert!(!parse(command).background, "{command}");
    }
}

#[test]
fn patches_given_to_apply_patch() {
    let patch = "*** Begin Patch\n*** Add File: a.py\n+it's `x` & y\n*** End Patch";
    for (command, folder) in [
        (format!("apply_patch <<'EOF'\n{patch}\nEOF\necho done"), ""),
        (format!("cd src && /x/applypatch <<\"E\" && ls\n{patch}\nE"), "src"),
        (format!("cat <<'EOF' | apply_patch\n{patch}\nEOF"), ""),
        (format!("apply_patch {}", shlex::try_quote(patch).unwrap()), ""),
    ] {
        let script = parse(&command);
        assert_eq!(script.patches[0].folder.to_str(), Some(folder), "{command}");
        assert_eq!(script.patches[0].files[0].path, "a.py");
        assert!(!script.background);
    }
    assert_eq!(parse(&format!("cat > notes <<'EOF'\n{patch}\nEOF")).patches, []);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_quoted_name_is_read_back(
        name in "[a-z'\"$&;|<>()*?#`\\\\ é\n][a-z'\"$&;|<>()*?#`\\\\ é\n.-]{0,12}",
        viewer in "cat|head -n 5|sed -n 1,9p|nl -ba",
        nesting in 0..3,
    ) {
        let mut command = format!("{viewer} {}", shlex::try_quote(&name).unwrap());
        for _ in 0..nesting {
            command = format!("bash -lc {}", shlex::try_quote(&command).unwrap());
        }
        prop_assert_eq!(reads(&command), [name]);
        prop_assert!(!parse(&command).background);
    }

    #[test]
    fn only_words_of_the_command_are_read(
        command in "(cat |cd |sed -n |bash -c | a |<<|2>|\\$\\(|[-'\"\\\\;&|<>(){}`#\n é]){0,24}",
    ) {
        for file in parse(&command).reads {
            prop_assert!(!file.path.is_empty() && file.path.chars().all(|c| command.contains(c)));
        }
    }
}

#[test]
fn powershell_commands_that_show_files() {
    for (command, files) in [
        (r"Get-Content .\src\a.py", &["./src/a.py"][..]),
        (r"get-content -LiteralPath 'app\it''s.py' -TotalCount 40", &["app/it's.py"]),
        ("cat a.py, \"b c.py\" -Raw -Encoding utf8 2>$null", &["a.py", "b c.py"]),
        ("gc a.py |\r\n  Select-Object -Skip 10 -First 20 # b.py", &["a.py"]),
        (r"Set-Location -Path src\x; type a.py; cd ..; & cat b.py", &["src/x/a.py", "src/b.py"]),
        ("pwsh -NoProfile -Command 'Get-Content a.py'", &["a.py"]),
        ("Get-Content a.py > b.py", &[]),
        ("Get-Content a.py | Set-Content b.py", &[]),
        ("Get-Content a.py | Select-Object Length", &[]),
        ("Get-Content a.py | ForEach-Object { cat b.py }", &[]),
        ("Get-Content a.py -Wait", &[]),
        ("(Get-Content a.py) -replace 'a', 'b'", &[]),
        ("$text = Get-Content a.py", &[]),
        ("Get-Content $file, *.py", &[]),
        ("if (Test-Path a.py) { cat a.py }", &[]),
        ("cat 'a.py", &[]),
    ] {
        let reads = parse_as(Dialect::PowerShell, command).reads.into_iter();
        let reads =
            Vec::from_iter(reads.map(|file| file.folder.join(file.path).display().to_string()));
        assert_eq!(reads, files, "{command}");
    }
}

#[test]
fn powershell_commands_that_patch_or_keep_running() {
    let parse = |command| parse_as(Dialect::PowerShell, command);
    let patch =
        "@'\r\n*** Begin Patch\r\n*** Add File: a.py\r\n+x\r\n*** End Patch\r\n'@ | apply_patch";
    assert_eq!(parse(patch).patches[0].files[0].path, "a.py");
    for (command, background) in [
        ("Start-Process npm -ArgumentList 'run', 'watch'", true),
        ("Start-Job { npm run watch }", true),
        ("npm run watch &", true),
        (r"& 'C:\Program Files\tool.exe' 2>&1 && npm test", false),
    ] {
        assert_eq!(parse(command).background, background, "{command}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_powershell_text_makes_the_parser_fail(text in "[ac@'\"`$&|;,>(){}#\\\\é2 \r\n-]{0,24}") {
        for file in parse_as(Dialect::PowerShell, &format!("cat {text}")).reads {
            prop_assert!(!file.path.is_empty() && !file.path.contains('\\') || text.contains('`'));
        }
    }
}
