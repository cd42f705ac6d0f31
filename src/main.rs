fn main() -> std::process::ExitCode {
    lumenhook::cli::main()
}
