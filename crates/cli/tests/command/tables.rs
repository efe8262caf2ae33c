//! Tables, as people and spreadsheets save them.

use crate::{Folder, Outcome};

fn read(ty: &str, table: impl AsRef<[u8]>, options: &str) -> Outcome {
    let folder = Folder::echo(ty);
    folder.write("x.csv", table);
    folder.run(&format!("x=x.csv {options}"))
}

#[test]
fn one_table_in_many_spellings() {
    for table in [
        "1.5,-2\n3,4000\n",
        "\u{feff}a,b\r\n1.5,-2\r\n\r\n3,4000\r\n,\r\n",
        "a,b\r1.5,-2\r3,4e3",
        "a;b\n1,5;\u{2212}2\n3;4.000\n",
        "a;b\n1.5;-2\n3;4 000\n",
        "Runs\n\na\tb\n1.5\t-2\n3\t4,000",
        "Runs; March 3, 2024\nby lab 7,\n\"a, in m\",\"b\nin s\"\n\"1,5\",-2\n3,\"4.000,0\"\n",
        "sep=;\na;b\n1,5;-2\n3;4000\n",
        "# saved by NumPy\n1.5e+00  -2.0e+00\n  3.0e+00 4.0e+03\n",
        ",,,\n,a,b,\n, 1.5 , -2 ,\n,+3,4000,\n",
        ",a,b\n0,1.5,-2\n1,3,4000\n",
        "a|b\n1.5|-2\n3|4'000\n",
        "a, b\n1.5, -2\n3, 4000\n",
    ] {
        let outcome = read("f64 r c", table, "");
        assert_eq!(outcome.stdout, "[[[1.5, -2.0], [3.0, 4000.0]]]\n", "{table:?} {outcome:?}");
    }
}

#[test]
fn latin_1_and_utf_16() {
    read("i8 r c", b"L\xe4nge;b\n1;2\n", "").prints("[[[1, 2]]]");
    let wide: Vec<_> =
        "\u{feff}a\tb\r\n1\t2\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    read("i8 r c", wide, "").prints("[[[1, 2]]]");
}

#[test]
fn a_row_or_a_column_is_a_vector() {
    read("f64 n", "1,5\n", "").prints("[[1.0, 5.0]]");
    read("f64 n", "x\n1.5\n2\n", "").prints("[[1.5, 2.0]]");
    read("f64 n", "x\n1,5\n2\n", "").prints("[[1.5, 2.0]]");
    read("f64 n", "1,5\n2,5\n", "--decimal comma").prints("[[1.5, 2.5]]");
    read("f64 n", "1,5\n2,5\n", "").fails("SHAPE_MISMATCH", "--decimal comma");
    read("bool", "flag\nTRUE\n", "").prints("[true]");
}

#[test]
fn a_gap_or_a_word_is_refused_with_its_row() {
    for (table, cause) in [
        ("a,b\n\n1,2\n\n\n3,\n", "x.csv:6: input x: row 6: column 2 is empty"),
        ("a,b\n1,\n3,\n", "row 2: column 2 is empty"),
        ("a,b\n,1\n,3\n", "row 2: column 1 is empty"),
        ("1,2\n3\n", "row 2: column 2 is empty"),
        ("x\n1\n\"\"\n2\n", "row 3: column 1 is empty"),
        ("1,2\n3,4,5\n", "row 2: it has more than the 2 columns"),
        ("1,2\nTotal,2\n", r#"row 2: "Total" in column 1 is not a number"#),
        ("1,2O\n3,4\n", r#"row 1: "2O" in column 2"#),
        ("a,b\nNA,NA\n3,4\n", r#"row 2: "NA""#),
        ("a,b\n#DIV/0!,1\n3,4\n", "row 2: \"#DIV/0!\""),
        ("a,b\n#DIV/0!,#REF!\n3,4\n", "row 2: \"#DIV/0!\""),
        ("name,b\nann,1\nbob,2\n", r#"row 2: "ann""#),
        ("a;b\n1,5;2.5\n", "different decimal marks"),
        ("mass\nabout 1.5\n2\n", r#"row 2: "about 1.5""#),
        ("mass\n１.５\n2\n", r#"row 2: "１.５""#),
        ("a,b\n", "no rows of numbers"),
        ("a,b\n1,5,2,25\n3,0,4,5\n", "row 2: it is ambiguous"),
    ] {
        read("f64 r c", table, "").fails("BAD_FILE", cause);
    }
    read("i32 r c", "1,2\n3,4.5\n", "")
        .fails("DTYPE", "x.csv:2: input x: 4.5 is not a value of i32");
}

#[test]
fn a_table_with_two_readings_needs_its_decimal_mark() {
    for (table, point, comma) in [
        ("1,234\t5\n", "[[[1234.0, 5.0]]]", "[[[1.234, 5.0]]]"),
        ("1.234;5\n", "[[[1.234, 5.0]]]", "[[[1234.0, 5.0]]]"),
        ("x\n1,5\n2,5\n", "[[[1.0, 5.0], [2.0, 5.0]]]", "[[[1.5], [2.5]]]"),
    ] {
        read("f64 r c", table, "").fails("BAD_FILE", "is ambiguous");
        read("f64 r c", table, "--decimal point").prints(point);
        read("f64 r c", table, "--decimal comma").prints(comma);
    }
}
