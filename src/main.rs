//! The `ods` binary.

fn main() -> std::process::ExitCode {
    ods::cli::main()
}
