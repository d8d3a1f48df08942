fn main() -> std::process::ExitCode {
    lsphook::cli::run()
}
