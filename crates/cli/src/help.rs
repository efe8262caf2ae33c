//! The examples that `--help` ends with, and completions for shells.

use clap::CommandFactory;
use clap_complete::Shell;
use tensure_ir::Result;

use crate::arguments::Command;
use crate::show::print;

/// The first of each command's lines also stands in the help of `tensure` itself.
const EXAMPLES: &[&str] = &[
    "run model.tsr x=data.csv w='[1,2]'",
    "run model.onnx inputs.npz -o results.npz",
    "check model.tsr",
    "opt model.onnx -o fast.onnx --certificate proof.json",
    "opt model.tsr --size n=1000 --math real",
    "verify proof.json model.onnx fast.onnx",
    "explain model.tsr --size n=1000 -o report.html",
    "emit model.tsr --to mlir",
    "emit model.tsr --to onnx -o model.onnx",
    "build model.tsr -o libmodel.so",
    "bench model.onnx --size batch=8 --threads 2",
    "laws list",
    "laws check --laws mine.laws",
    "discover models/ --store evidence.db --emit found.laws",
    "mint models/ --emit atoms.laws",
    "arena models/ --player greedy",
    "completions bash",
];

/// The grammar of the command line, with its examples.
pub(crate) fn grammar() -> clap::Command {
    let of = |name: &str| -> Vec<_> {
        EXAMPLES.iter().filter(|line| line.split(' ').next() == Some(name)).collect()
    };
    let listed = |lines: Vec<&&str>| {
        lines.iter().fold("Examples:".to_owned(), |text, line| format!("{text}\n  tensure {line}"))
    };
    let grammar = Command::command();
    let firsts =
        grammar.get_subcommands().flat_map(|command| of(command.get_name()).into_iter().take(1));
    let overview = listed(firsts.collect());
    grammar.after_help(overview).mut_subcommands(|command| {
        let examples = listed(of(command.get_name()));
        command.after_help(examples)
    })
}

pub(crate) fn completions(shell: Shell) -> Result<()> {
    let mut script = vec![];
    clap_complete::generate(shell, &mut grammar(), "tensure", &mut script);
    print(|out| out.write_all(&script))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_an_example_and_every_example_parses() {
        for command in grammar().get_subcommands() {
            let examples = command.get_after_help().unwrap().to_string();
            assert!(examples.contains(&format!("tensure {} ", command.get_name())), "{examples}");
        }
        for line in EXAMPLES {
            let words = ["tensure"].into_iter().chain(line.split(' '));
            grammar().try_get_matches_from(words).unwrap_or_else(|error| panic!("{line}: {error}"));
        }
    }
}
