fn main() -> std::process::ExitCode {
    lsphook::hook::run(lsphook::hook::Hook::Write, std::env::args_os().skip(1))
}
