fn main() -> std::process::ExitCode {
    lsphook_workspace::platform::with_large_stack(lsphook::cli::run)
}
