fn main() -> std::process::ExitCode {
    lsphook::hook::run(lsphook::hook::Hook::SessionEnd, std::env::args_os().skip(1))
}
