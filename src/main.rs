fn main() -> std::process::ExitCode {
    usage_governor::cli::main()
}
