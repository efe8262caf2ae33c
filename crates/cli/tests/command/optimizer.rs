//! `opt`, `verify`, `explain` and `laws`.

use serde_json::Value as Json;

use crate::Folder;

const CHAIN: &str = "(def main ((a (f64 n n)) (v (f64 n)))\n  (matmul (matmul a a) v))";
const INPUTS: &str = "a=[[1,2],[3,4]] v=[1,-1]";
const LAWS: &str = include_str!("../../../../tests/samples/version1.laws");
const SAMPLE: &str = include_str!("../../../../tests/samples/version1.tsr");

impl Folder {
    /// The output of a command that succeeds.
    #[track_caller]
    pub(crate) fn output(&self, line: &str) -> String {
        let outcome = self.tensure(line);
        assert!(outcome.status == 0 && outcome.stderr.is_empty(), "{outcome:?}");
        outcome.stdout
    }

    pub(crate) fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }
}

#[test]
fn opt_writes_a_program_that_runs_and_a_certificate_that_verifies() {
    let folder = Folder::with(CHAIN);
    let summary = folder.output("opt p.tsr -o q.tsr --certificate c.json --size n=1000");
    assert!(summary.contains("p.tsr:2:3") && summary.contains("× less"), "{summary}");
    folder.tensure("verify c.json p.tsr q.tsr").prints("verified: q.tsr equals p.tsr");
    folder
        .tensure(&format!("run q.tsr --json --backend reference {INPUTS}"))
        .prints("[[-3.0, -7.0]]");
    assert_eq!(folder.output("opt p.tsr --size n=1000"), folder.text("q.tsr"));
}

#[test]
fn verify_rejects_other_programs_stricter_math_and_damage() {
    let folder = Folder::with(CHAIN);
    folder.output("opt p.tsr -o q.tsr --certificate c.json");
    folder.tensure("verify c.json p.tsr p.tsr").fails("CERTIFICATE_REJECTED", "another result");
    folder
        .tensure("verify c.json p.tsr q.tsr --math exact")
        .fails("CERTIFICATE_REJECTED", "step 0");
    folder.tensure("verify none.json p.tsr q.tsr").fails("BAD_FILE", "none.json");
    folder.write("half.json", &folder.read("c.json")[..100]);
    folder.tensure("verify half.json p.tsr q.tsr").fails("CERTIFICATE_REJECTED", "not JSON");
    folder.write("q.tsr", "(def main");
    folder.tensure("verify c.json p.tsr q.tsr").fails("SYNTAX", "q.tsr:1");
}

#[test]
fn opt_replaces_both_files_or_neither() {
    let folder = Folder::with(CHAIN);
    folder.write("old", "as it was");
    for files in ["-o old --certificate no/folder", "-o no/folder --certificate old"] {
        folder.tensure(&format!("opt p.tsr {files}")).fails("BAD_FILE", "no/folder");
    }
    for files in ["-o old --certificate ./old", "-o p.tsr --certificate old", "--certificate p.tsr"]
    {
        folder.tensure(&format!("opt p.tsr {files}")).fails("BAD_FILE", "twice");
    }
    assert_eq!((folder.text("old"), folder.text("p.tsr")), ("as it was".into(), CHAIN.into()));
    assert_eq!(folder.0.path().read_dir().unwrap().count(), 2);
}

#[test]
fn a_certificate_and_a_law_file_of_the_first_release_still_open() {
    let folder = Folder::with(SAMPLE);
    folder.write("q.tsr", include_str!("../../../../tests/samples/version1.optimized.tsr"));
    folder.write("c.json", include_str!("../../../../tests/samples/version1.json"));
    folder.write("my.laws", LAWS);
    let verify = |options| folder.tensure(&format!("verify c.json p.tsr q.tsr {options}"));
    verify("--math real --laws my.laws").prints("verified: q.tsr equals p.tsr");
    verify("--math real").fails("CERTIFICATE_REJECTED", "sample-");
}

#[test]
fn every_command_takes_the_options_and_checks_them() {
    let folder = Folder::with(CHAIN);
    folder.write("my.laws", LAWS);
    let options = "--math real --tolerance 1e-6 --laws my.laws --measure";
    folder.tensure(&format!("run p.tsr --json {INPUTS} {options}")).prints("[[-3.0, -7.0]]");
    let summary = folder.output(&format!("opt p.tsr -o q.tsr --size n=32 {options}"));
    assert!(summary.contains("measured time") && summary.contains("differ by"), "{summary}");
    for wrong in ["--tolerance nan", "--tolerance=-1", "--tolerance much", "--size n=0"] {
        assert_eq!(folder.tensure(&format!("opt p.tsr {wrong}")).status, 2);
    }
    folder.tensure("opt p.tsr --size m=3").fails("INVALID_ARGUMENT", "its sizes are n");
    folder.tensure("explain p.tsr --laws none.laws").fails("BAD_FILE", "none.laws");
}

#[test]
fn explain_tells_the_laws_their_places_the_costs_and_the_kernels() {
    let folder = Folder::with(CHAIN);
    let text = folder.output("explain p.tsr --size n=100");
    for part in ["main(a: f64[100, 100], v: f64[100])", "p.tsr:2:3", "estimated flops", "result 0"]
    {
        assert!(text.contains(part), "{part}: {text}");
    }
    assert!(!text.contains("measured"), "{text}");
    assert!(folder.output("explain p.tsr --math exact").contains("No law"));
}

#[test]
fn a_loop_that_might_never_end_is_not_timed() {
    let folder = Folder::with("(def main ((x f64)) (loop ((y x)) (< y 1.0) (mul y y)))");
    assert!(folder.output("explain p.tsr --measure").contains("Nothing was timed"));
}

#[test]
fn the_page_is_self_contained_and_keeps_names_as_text() {
    let folder = Folder::with("");
    let name = r#"|</text><script>alert("x" & 'y')</script>|"#;
    let body = format!("(matmul (matmul a a) (abs (cosh {name})))");
    let params = format!("((a (f64 n n)) ({name} (f64 n)))");
    folder.write("<b>.tsr", format!("(def main {params} (for (i 2) ((h {body})) (sin h)))"));
    let laws =
        LAWS.replace("sample-abs-cosh", "|<img src=x>|").replace("the magnitude", "<iframe>");
    folder.write("my.laws", laws);
    folder.output("explain <b>.tsr --laws my.laws -o page.html");
    let page = folder.text("page.html");
    assert!(page.matches("<svg").count() >= 4);
    for tag in ["script", "b", "img src=x", "iframe"] {
        assert!(!page.contains(&format!("<{tag}>")), "{tag}");
        assert!(page.contains(&format!("&#60;{tag}&#62;")), "{tag}");
    }
    assert!(["http:", "https:", "href", "url(", "@import"].iter().all(|link| !page.contains(link)));
}

#[test]
fn the_page_of_a_huge_program_stays_small() {
    let body = format!("{}x{}", "(sin ".repeat(3000), ")".repeat(3000));
    let folder = Folder::with(&format!("(def main ((x (f64 8))) {body})"));
    folder.output("explain p.tsr --backend reference -o page.html");
    let page = folder.text("page.html");
    assert!(page.len() < 500_000 && page.contains("of 3002 boxes"));
}

#[test]
fn laws_are_listed_with_their_fields_and_exported_as_a_law_file() {
    let folder = Folder::with("");
    folder.write("my.laws", LAWS);
    let listed: Vec<Json> =
        serde_json::from_str(&folder.output("laws list --json --laws my.laws")).unwrap();
    let mine = listed.iter().find(|law| law["name"] == "sample-double-angle").unwrap();
    assert_eq!(
        [&mine["structure"], &mine["kind"], &mine["arithmetic"]],
        ["circle", "axiom", "real"]
    );
    for law in &listed {
        assert_eq!(
            law["derivation"].as_array().unwrap().is_empty(),
            law["kind"] == "axiom",
            "{law}"
        );
    }
    assert_eq!(folder.output("laws list --laws my.laws").lines().count(), 1 + listed.len());
    let exported = folder.output("laws export --laws my.laws");
    folder.write("all.laws", &exported);
    assert_eq!(folder.output("laws export --laws all.laws"), exported);
}

#[test]
fn laws_check_passes_true_laws_and_locates_a_false_one() {
    let folder = Folder::with(CHAIN);
    folder.write("my.laws", LAWS);
    assert!(folder.output("laws check --laws my.laws").contains("laws hold"));
    folder.write("my.laws", LAWS.replace("cosh", "sinh"));
    for command in ["laws check", "opt p.tsr"] {
        let outcome = folder.tensure(&format!("{command} --laws my.laws"));
        assert!(outcome.status == 1 && outcome.stderr.contains("my.laws:6"), "{outcome:?}");
    }
}

#[test]
fn both_programs_of_verify_may_call_atoms() {
    let folder = Folder::with("(def main ((x (f64 n))) (ripple x))");
    folder.write("my.laws", r#"(version 1) (atom ripple (x) "" :means (sin (exp x)))"#);
    folder.output("opt p.tsr --certificate c.json --laws my.laws");
    folder.output("verify c.json p.tsr p.tsr --laws my.laws");
}
