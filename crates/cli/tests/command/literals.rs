//! Inputs on the command line, conversion between dtypes, and JSON.

use crate::Folder;

#[test]
fn json_keeps_every_integer_and_stays_valid() {
    for (ty, input, json) in [
        (
            "u64 n",
            "[18446744073709551615,9007199254740993.0,1e3]",
            "[[18446744073709551615, 9007199254740993, 1000]]",
        ),
        ("i64", "-9223372036854775808", "[-9223372036854775808]"),
        (
            "f32 n",
            r#"[nan,"Infinity",-inf,-0.0,0.1,1e30]"#,
            r#"[["NaN", "Infinity", "-Infinity", -0.0, 0.1, 1e30]]"#,
        ),
        ("bool 2 n", "[[true,0],[False,1],]", "[[[true, false], [false, true]]]"),
        ("f64 0 0", "[]", "[[]]"),
    ] {
        Folder::echo(ty).run(&format!("x={input}")).prints(json);
    }
}

#[test]
fn a_value_that_the_dtype_cannot_hold_is_refused() {
    for (ty, input) in [
        ("i8", "128"),
        ("u8", "-1"),
        ("i32", "1.5"),
        ("i64", "nan"),
        ("bool", "2"),
        ("f32", "1e39"),
        ("f16", "70000"),
        ("f8e4m3fn", "500"),
        ("f8e4m3fn", "inf"),
    ] {
        Folder::echo(ty).run(&format!("x={input}")).fails("DTYPE", &format!("input x: {input} is"));
    }
}

#[test]
fn lost_digits_and_vanished_numbers_draw_a_warning() {
    for (input, becomes) in [("16777217", "16777216.0"), ("1e-60", "0.0")] {
        let outcome = Folder::echo("f32").run(&format!("x={input}"));
        assert_eq!(outcome.stdout, format!("[{becomes}]\n"));
        assert_eq!(
            outcome.stderr,
            format!("warning: input x: f32 cannot hold {input}, which becomes {becomes}\n")
        );
    }
}

#[test]
fn malformed_literals_are_refused() {
    let folder = Folder::echo("f32 r c");
    folder.run("x=[[1,2],[3]]").fails("SHAPE_MISMATCH", "ragged");
    folder.run("x=[[1],2]").fails("SHAPE_MISMATCH", "ragged");
    folder.run("x=[[1,,2]]").fails("SYNTAX", "a number at character 5");
    folder.run("x=[[1]").fails("SYNTAX", "expected `,` or `]`");
    folder.run("x=[[1]]]").fails("SYNTAX", "expected the end");
    folder.run("x=[[one]]").fails("SYNTAX", "`one` is not a number");
    folder.run(&format!("x={}", "[".repeat(10_000))).fails("LIMIT", "axes");
}
