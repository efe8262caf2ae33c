//! The `tensure` command.

fn main() -> std::process::ExitCode {
    tensure_cli::main(std::env::args_os()).into()
}
