//! The four commands, their options and their exit statuses.

use crate::Folder;

const LEAST_SQUARES: &str = include_str!("../../../../examples/least_squares.tsr");
const INPUTS: &str = "w=[1,2] x=[[1,0],[0,1],[1,1]] y=[1,2,6]";

#[test]
fn run_differentiates_under_every_option() {
    let folder = Folder::with(LEAST_SQUARES);
    for options in ["", "--backend reference", "--math exact --threads 1"] {
        folder
            .tensure(&format!("run p.tsr {INPUTS} {options}"))
            .prints("f32[] = 3.0\nf32[2] = [-2.0, -2.0]");
    }
    folder.run(INPUTS).prints("[3.0, [-2.0, -2.0]]");
}

#[test]
fn the_pendulums_gradient_agrees_with_a_finite_difference() {
    let folder = Folder::with(include_str!("../../../../examples/pendulum.tsr"));
    let json = folder.tensure("run p.tsr damping=[0.19999,0.2,0.20001] --json").stdout;
    let numbers: Vec<f64> =
        json.split(['[', ']', ',']).filter_map(|word| word.trim().parse().ok()).collect();
    assert!(((numbers[2] - numbers[0]) / 2e-5 - numbers[4]).abs() < 1e-6, "{json}");
}

#[test]
fn a_large_result_shows_its_edges() {
    let shown = "i64[2, 1000] =\n[[0, 1, 2, ..., 997, 998, 999],\n [1000, 1001, 1002, ..., 1997, 1998, 1999]]";
    Folder::with("(reshape (iota 2000) (2 1000))").tensure("run p.tsr").prints(shown);
}

#[test]
fn check_prints_the_signature() {
    let signature =
        "main(w: f32[n], x: f32[b, m], y: f32[b]) -> (f32[], f32[n])\n  requires m == n";
    Folder::with(LEAST_SQUARES).tensure("check p.tsr").prints(signature);
    let refined = Folder::with("(def f ((x (f64 n (> 0)))) (log x)) (def main (vmap f))");
    refined.tensure("check p.tsr").prints("main(x: f64[batch, n] > 0) -> f64[batch, n]");
}

#[test]
fn without_z3_check_refuses_and_run_checks_the_call() {
    let folder = Folder::with("(def main ((x (i8 n)) (y (i8 m)))\n  (add x y))");
    folder.tensure("check p.tsr").fails("SHAPE_UNPROVEN", "Z3 is not on PATH");
    folder.run("x=[1] y=[2]").prints("[[3]]");
    folder.run("x=[1] y=[2,3]").fails("SHAPE_MISMATCH", "p.tsr:2:3");
}

#[test]
fn emitted_text_runs_alike() {
    let folder = Folder::with(LEAST_SQUARES);
    folder.tensure("emit p.tsr --to text -o p.tsr").prints("");
    assert!(!String::from_utf8(folder.read("p.tsr")).unwrap().contains("grad"));
    folder.run(INPUTS).prints("[3.0, [-2.0, -2.0]]");
    let sized = folder.tensure("emit p.tsr w=[1,2] --size b=5").stdout;
    assert!(sized.starts_with("(def main ((w (f32 2)) (x (f32 5 2)) (y (f32 5)))"), "{sized}");
}

#[test]
fn emit_shows_machine_code_where_there_is_some() {
    let folder = Folder::with(LEAST_SQUARES);
    let native = folder.tensure("emit p.tsr --to asm --size n=8");
    if native.status == 0 {
        assert!(
            native.stdout.starts_with("; main(w: f32[8], x: f32[64, 8], y: f32[64])"),
            "{native:?}"
        );
        assert!(native.stdout.contains("ret"));
    } else {
        native.fails("UNSUPPORTED", "");
    }
    folder.tensure("emit p.tsr --to asm --backend reference").fails("UNSUPPORTED", "");
}

#[test]
fn bench_makes_up_inputs_that_meet_the_requirements() {
    let folder = Folder::with("(def main ((x (f32 n (> 0)))) (requires (= (mod n 5) 0) (log x)))");
    let report = folder.tensure("bench p.tsr --threads 1").stdout;
    assert!(
        report.starts_with("main(x: f32[60])\ncompile") && report.contains("threads      1"),
        "{report}"
    );
    assert!(folder.tensure("bench p.tsr --json").stdout.contains(r#""median_seconds": "#));
    folder.tensure("bench p.tsr --size n=7").fails("REQUIRES_VIOLATED", "n == 7");
    folder.tensure("bench p.tsr --size k=7").fails("INVALID_ARGUMENT", "no size `k`");
}

#[test]
fn an_error_shows_its_line_with_columns_in_characters() {
    let folder = Folder::with("\u{feff}(def main ((θ (f32 2)))\r\n  (add θ y))");
    folder.run("θ=[1,2]").fails("SYNTAX", "p.tsr:2:10]\n 2 |   (add θ y))\n   :          ^\n");
    let long = Folder::with(&format!("(tuple {} y)", "1 ".repeat(500))).run("");
    long.fails("SYNTAX", "p.tsr:1:1009: `y` is not defined");
}

#[test]
fn errors_of_a_call_are_located_too() {
    let folder = Folder::with("; a lookup\n(def main ((x (f32 n (> 0))) (i i64))\n  (at x i))");
    folder.run("x=[1] i=1").fails("INDEX_OUT_OF_RANGE", "p.tsr:3:3");
    folder.run("x=[0] i=0").fails("REQUIRES_VIOLATED", "p.tsr:2:13");
    folder.run("x=1 i=0").fails("SHAPE_MISMATCH", "p.tsr:2:1");
    folder.run("x=[1]").fails("INVALID_ARGUMENT", "input i is missing");
    folder.run("x=[1] x=[1]").fails("INVALID_ARGUMENT", "input x is given twice");
    folder.run("z=[1]").fails("INVALID_ARGUMENT", "the inputs are x: f32[n], i: i64[]");
}

#[test]
fn missing_and_binary_files_are_diagnosed() {
    let folder = Folder::echo("f32 n");
    folder.run("x=absent.npy").fails("BAD_FILE", "absent.npy");
    folder.tensure("check absent.tsr").fails("BAD_FILE", "absent.tsr");
    folder.write("picture", b"\x89PNG\r\n\x1a\n\0");
    folder.tensure("check picture").fails("BAD_FILE", "it is not text");
}

#[test]
fn an_output_never_replaces_a_source_of_another_kind() {
    let folder = Folder::echo("f32 n");
    folder.write("x.csv", "1,2\n");
    folder.write("my.laws", "(version 1)");
    folder.output("run p.tsr x=x.csv -o a=b.npz");
    let contents = || ["p.tsr", "x.csv", "my.laws", "a=b.npz"].map(|name| folder.read(name));
    let before = contents();
    for line in [
        "run p.tsr x=x.csv -o p.tsr",
        "run p.tsr x=x.csv -o ./x.csv",
        "explain p.tsr -o p.tsr",
        "emit p.tsr --to asm -o p.tsr",
        "emit p.tsr x=x.csv -o x.csv",
        "explain p.tsr x=a=b.npz:result0 -o a=b.npz",
        "explain p.tsr a=b.npz -o a=b.npz",
        "opt p.tsr --laws my.laws --certificate my.laws",
        "build p.tsr --laws my.laws -o my.laws",
        "build p.tsr -o p.tsr",
    ] {
        folder.tensure(line).fails("BAD_FILE", "names it twice");
    }
    assert_eq!(contents(), before);
}

#[test]
fn wrong_usage_exits_with_2() {
    let folder = Folder::with("1");
    for line in [
        "",
        "walk p.tsr",
        "run",
        "run p.tsr --math fast",
        "run p.tsr --threads 0",
        "emit p.tsr --to c",
        "bench p.tsr --size n",
    ] {
        assert_eq!(folder.tensure(line).status, 2, "{line}");
    }
    assert_eq!(folder.tensure("--help").status, 0);
}

#[test]
fn completions_know_the_commands_and_their_options() {
    let script = Folder::echo("f32").tensure("completions bash").stdout;
    assert!(["discover", "--certificate", "--backend"].iter().all(|word| script.contains(word)));
}
