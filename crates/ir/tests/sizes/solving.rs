use tensure_ir::{Builder, Code, Condition, DType, Dim, Program, Result, Type};

/// A program with one parameter `x` of this shape.
fn taking(shape: &[Dim], requires: &[Condition]) -> Program {
    let mut builder = Builder::new();
    requires.iter().for_each(|condition| builder.require(condition.clone()));
    let x = builder.param("x", Type::new(DType::F32, shape));
    builder.finish(&[x])
}

fn solved(program: &Program, shape: &[usize]) -> Result<String> {
    let sizes = program.sizes_for(&[shape])?;
    program.specialize(&sizes)?;
    Ok(sizes.iter().map(|(name, size)| format!("{name}={size}")).collect::<Vec<_>>().join(" "))
}

#[test]
fn symbols_are_found_through_sums_products_and_powers() {
    let [d, h, n] = ["d", "h", "n"].map(Dim::symbol);
    for (shape, given, sizes) in [
        (vec![&n * 2 + 1], vec![7], "n=3"),
        (vec![&h * &d, h.clone()], vec![12, 3], "d=4 h=3"),
        (vec![&n - &h, &h * 2], vec![0, 4], "h=2 n=2"),
        (vec![Dim::from(10) - &n], vec![4], "n=6"),
        (vec![&n * &n + &n], vec![42], "n=6"),
        (vec![n.floor_div(&2.into()), n.clone()], vec![0, 1], "n=1"),
    ] {
        assert_eq!(solved(&taking(&shape, &[]), &given).unwrap(), sizes);
    }
    let halves = taking(std::slice::from_ref(&n), &[Condition::equal(&n, &h * 2)]);
    assert_eq!(solved(&halves, &[6]).unwrap(), "h=3 n=6");
    assert_eq!(
        solved(&halves, &[7]).unwrap_err().message(),
        "n == 2*h is required, but h = 3, n = 7"
    );
}

#[test]
fn shapes_that_do_not_fit_are_refused_by_name() {
    let [m, n] = ["m", "n"].map(Dim::symbol);
    for (shape, given, code, message) in [
        (
            vec![n.clone(), n.clone()],
            vec![2, 3],
            Code::ShapeMismatch,
            "x must be f32[n, n], but has shape [2, 3], with n = 2",
        ),
        (vec![&n * 2], vec![5], Code::ShapeMismatch, "2*n = 5 has no solution in n"),
        (vec![&n * &n], vec![5], Code::ShapeMismatch, "n*n = 5 has no solution in n"),
        (vec![n.clone()], vec![], Code::ShapeMismatch, "x must be f32[n], but has shape []"),
        (vec![3.into()], vec![4], Code::ShapeMismatch, "x must be f32[3], but has shape [4]"),
        (vec![n.clone()], vec![0], Code::RequiresViolated, "a symbol is at least 1, but n = 0"),
        (
            vec![n.clone(), &n * &m],
            vec![0, 0],
            Code::RequiresViolated,
            "a symbol is at least 1, but n = 0",
        ),
        (
            vec![&n * &m],
            vec![6],
            Code::ShapeMismatch,
            "size m cannot be found from the shapes of the inputs",
        ),
        (
            vec![n.floor_div(&2.into())],
            vec![3],
            Code::ShapeMismatch,
            "size n cannot be found from the shapes of the inputs",
        ),
    ] {
        let error = solved(&taking(&shape, &[]), &given).unwrap_err();
        assert!(error.code() == code && error.message().ends_with(message), "{error}");
    }
}

#[test]
fn a_call_at_symbolic_sizes_leaves_obligations() {
    let (k, n) = (Dim::symbol("k"), Dim::symbol("n"));
    let even = taking(&[&n * 2], &[]);
    let open = |size: Dim| {
        let mut builder = Builder::new();
        let x = builder.param("x", Type::new(DType::F32, [size]));
        let results = builder.call(&even, &[x]).unwrap();
        builder.finish(&results)
    };
    assert!(open(&k * 4).obligations().is_empty());
    assert!(solved(&open(k.clone()), &[6]).is_ok());
    assert_eq!(solved(&open(k), &[7]).unwrap_err().code(), Code::ShapeMismatch);
}
