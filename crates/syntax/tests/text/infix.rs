//! Specs and requirements in Python's notation.

use tensure_ir::Code;
use tensure_syntax::{parse_condition, parse_spec};

#[test]
fn specs_read_as_they_display() {
    for (text, shown) in [
        ("f32[b, 2*n]", "f32[b, 2*n]"),
        (" bool ", "bool[]"),
        ("bf16[ (n+1)**2 - 1, 0,]", "bf16[n*n + 2*n, 0]"),
        ("f64[n]>0", "f64[n] > 0"),
        (
            "f64[n] >= -1e-3, <= 1.5 and nonzero finite",
            "f64[n] >= -0.001 and <= 1.5 and != 0 and finite",
        ),
        ("i64[k] >= 0 < n-1", "i64[k] >= 0 and < n - 1"),
        ("u8[n//2*3, max(n - 2, 0), θ]", "u8[3*(n//2), max(0, n - 2), θ]"),
    ] {
        let spec = parse_spec(text).unwrap();
        assert_eq!(spec.to_string(), shown);
        assert_eq!(parse_spec(shown), Ok(spec));
    }
}

#[test]
fn conditions_read_as_they_display() {
    for (text, shown) in [
        ("n % 4 == 0", "n % 4 == 0"),
        ("e = h*d", "e == d*h"),
        ("(n + 1)*2 < -m // 3", "2*n + 2 < (-m)//3"),
        ("2 <= n < m", "(2 <= n and n < m)"),
        ("n > 1 or m > 1 and not (k == 1 or k == 2)", "(n > 1 or (m > 1 and (k != 1 and k != 2)))"),
    ] {
        let condition = parse_condition(text).unwrap();
        assert_eq!(condition.to_string(), shown);
        assert_eq!(parse_condition(shown), Ok(condition));
    }
}

#[test]
fn mistakes_are_named() {
    for text in [
        "",
        "float32[n]",
        "f32[n",
        "f32[n m]",
        "f32[-1]",
        "f32[1.5]",
        "f32[n] >",
        "f32[n] x",
        "f32[n]é",
    ] {
        assert_eq!(parse_spec(text).unwrap_err().code(), Code::Syntax, "{text}");
    }
    for text in ["", "n", "n / 2 == 1", "n == ", "(n == 1", "n == 1 and", "n == 1)"] {
        assert_eq!(parse_condition(text).unwrap_err().code(), Code::Syntax, "{text}");
    }
    let deep = "(".repeat(100_000) + "n == 1";
    for text in [&deep, &"-".repeat(100_000), "n == 2**64", "n == 99999999999999999999"] {
        assert_eq!(parse_condition(text).unwrap_err().code(), Code::Limit);
    }
}
