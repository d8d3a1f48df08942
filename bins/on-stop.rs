fn main() -> std::process::ExitCode {
    lsphook::hook::run(lsphook::hook::Hook::Stop, std::env::args_os().skip(1))
}
