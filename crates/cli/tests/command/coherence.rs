//! `laws coherence`, `laws export`, and programs that use atoms.

use serde_json::Value as Json;

use crate::Folder;

const LAWS: &str = r#"(version 1)
; mine
(law tangent real "" (div (sin x) (cos x)) => (tan x))
(law sign exact "" (cos (neg (neg (neg x)))) => (cos x) :simplifies)
"#;

fn json(folder: &Folder, line: &str) -> Json {
    serde_json::from_str(&folder.output(line)).unwrap()
}

#[test]
fn coherence_gives_derivations_that_verify_and_the_mediators_of_diverging_pairs() {
    let folder = Folder::with("");
    folder.write("my.laws", LAWS);
    let report = json(&folder, "laws coherence --json --laws my.laws --only tangent --only sign");
    let [tangent, sign] = &report["laws"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!(
        [&tangent["kind"], &sign["kind"], &sign["derivation"][0]],
        ["axiom", "redundant", "even"]
    );
    assert_eq!(tangent["reach"]["unreached"], tangent["reach"]["probes"]);
    for part in ["source", "result", "certificate"] {
        folder.write(part, sign["proofs"][0][part].as_str().unwrap());
    }
    folder.output("verify certificate source result --math exact");

    let mut pairs = report["pairs"].as_array().unwrap().iter();
    let pair = pairs.find(|pair| pair["outer"] == "tangent" && pair["inner"] == "even").unwrap();
    assert_eq!((&pair["rejoins"], &pair["mediator"]["status"]), (&false.into(), &"holds".into()));
    folder.tensure("laws coherence --only nothing").fails("INVALID_ARGUMENT", "no law is named");
}

#[test]
fn coherence_records_its_measurement_in_a_law_file() {
    let folder = Folder::with("");
    folder.write("my.laws", LAWS);
    folder.tensure("laws coherence --record my.laws").prints("my.laws: rewritten");
    assert_eq!(
        folder.text("my.laws"),
        LAWS.replace(":simplifies", ":simplifies :by (even) :redundant")
    );
}

#[test]
fn exported_rows_load_again_and_say_what_egglog_lacks() {
    let folder = Folder::with("");
    folder.write("my.laws", LAWS);
    let rows = folder.output("laws export --json --laws my.laws");
    folder.write("rows.json", &rows);
    assert_eq!(folder.output("laws export --to json --laws rows.json"), rows);
    let rows: Vec<Json> = serde_json::from_str(&rows).unwrap();
    let egglog = |name| &rows.iter().find(|row| row["name"] == name).unwrap()["egglog"];
    assert_eq!(egglog("tangent")["ruleset"], "law-tangent");
    assert_eq!(egglog("slice-pad")["reason"], "its guard compares axes or sizes");
    assert!(
        folder.output("laws export --to egglog --laws my.laws").contains("(ruleset law-tangent)")
    );
}

#[test]
fn a_program_may_use_the_atoms_of_a_law_file() {
    let folder =
        Folder::with("(def f ((x (f32 n))) (energy (ramp x))) (def main (value_and_grad f))");
    folder.write("atoms.laws", include_str!("../../../../tests/samples/atoms1.laws"));
    folder
        .tensure("run p.tsr x=[-1,2,3] --json --laws atoms.laws")
        .prints("[13.0, [0.0, 4.0, 6.0]]");
    folder.tensure("run p.tsr x=[1]").fails("SYNTAX", "`ramp` is not defined");
}
