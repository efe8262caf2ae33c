use tensure::{
    Backend, Code, Math, Options, Program, Result, Tensor, grad, jit, jit_with, parse, spec, trace,
    verify,
};

use crate::{assert_close, code};

const LAWS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/samples/version1.laws");

type Pair = (Tensor, Tensor);

fn twice((a, v): Pair) -> Tensor {
    a.matmul(&a).matmul(&v)
}

fn chain() -> Result<Program<Pair, Tensor>> {
    trace(twice, (spec("f64[n, n]"), spec("f64[n]")))
}

fn small() -> Pair {
    ([[1.0, 2.0], [3.0, 4.0]].into(), [1.0, -1.0].into())
}

#[test]
fn an_optimized_program_keeps_its_trees_and_serves_every_size() -> Result<()> {
    let found = chain()?.optimize(&[("n", 1000)], Options::new())?;
    assert!(found.before.flops > 100.0 * found.after.flops && found.measurement.is_none());
    assert_close(&found.program.call(small())?, [-3.0, -7.0]);
    let slope = grad(|v: Tensor| found.program.call((small().0, v)).map(|y| y.sum(..)));
    assert_close(&slope.call(small().1)?, [22.0, 32.0]);
    Ok(())
}

#[test]
fn a_certificate_survives_text_and_fits_only_its_own_claim() -> Result<()> {
    let (source, found) = (chain()?, chain()?.optimize(&[], Options::new())?);
    let printed = parse(&found.program.to_text()?)?;
    verify(&found.certificate, &source, &printed, Options::new())?;
    for outcome in [
        verify(&found.certificate, &printed, &source, Options::new()),
        verify(&found.certificate, &source, &printed, Options::new().math(Math::Exact)),
        verify("{}", &source, &printed, Options::new()),
    ] {
        assert_eq!(code(outcome), Code::CertificateRejected);
    }
    Ok(())
}

#[test]
fn a_users_law_is_used_and_must_be_listed_to_verify() -> Result<()> {
    let source = trace(|x: Tensor| x.cosh().abs(), spec("f32[n]"))?;
    let found = source.optimize(&[], Options::new().laws([LAWS]))?;
    assert_eq!(found.laws, ["sample-abs-cosh"]);
    verify(&found.certificate, &source, &found.program, Options::new().laws([LAWS]))?;
    let unlisted = verify(&found.certificate, &source, &found.program, Options::new());
    assert_eq!(code(unlisted), Code::CertificateRejected);
    Ok(())
}

#[test]
fn a_tolerance_admits_low_rank_factors() -> Result<()> {
    let ramp = Tensor::from((0..128).map(f64::from).collect::<Vec<_>>());
    let weights = ramp.reshape([128, 1]) * &ramp;
    let source = trace(|x: Tensor| x.matmul(&weights), spec("f64[b, 128]"))?;
    let found = source.optimize(&[], Options::new().tolerance(1e-6))?;
    assert!(found.before.flops > 10.0 * found.after.flops);
    verify(&found.certificate, &source, &found.program, Options::new().tolerance(1e-6))
}

#[test]
fn measuring_reports_times_and_a_difference() -> Result<()> {
    let found = chain()?.optimize(&[("n", 64)], Options::new().measure(true))?;
    let measurement = found.measurement.expect("it can run on any input");
    assert!(!measurement.before.is_zero() && !measurement.after.is_zero());
    assert!(measurement.difference < 1e-12);
    Ok(())
}

#[test]
fn a_bad_option_is_reported_where_it_is_used() -> Result<()> {
    for (options, expected) in [
        (Options::new().tolerance(f64::NAN), Code::InvalidArgument),
        (Options::new().tolerance(-1.0).backend(Backend::Reference), Code::InvalidArgument),
        (Options::new().laws(["no such file"]).math(Math::Real), Code::BadFile),
    ] {
        assert_eq!(code(jit_with(twice, options.clone()).call(small())), expected);
        assert_eq!(code(chain()?.compile_for(&small(), options.clone())), expected);
        assert_eq!(code(chain()?.optimize(&[], options)), expected);
    }
    for sizes in [("m", 4), ("n", 0)] {
        assert_eq!(code(chain()?.optimize(&[sizes], Options::new())), Code::InvalidArgument);
    }
    Ok(())
}

#[test]
fn the_attribute_takes_every_option() -> Result<()> {
    #[jit(math = Real, tolerance = 1e-9, laws = [LAWS], measure = true)]
    fn tuned(a: Tensor, v: Tensor) -> Tensor {
        twice((a, v))
    }
    let (a, v) = small();
    assert_close(&tuned(a, v)?, [-3.0, -7.0]);
    Ok(())
}

#[test]
fn a_text_may_call_the_atoms_of_a_law_file() -> tensure::Result<()> {
    let atoms = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/samples/atoms1.laws");
    let text = "(def main ((x (f64 n))) (energy x))";
    let energy = tensure::parse_with(text, tensure::Options::new().laws([atoms]))?;
    assert_eq!(energy.call(vec![[3.0, 4.0].into()])?[0].item::<f64>()?, 25.0);
    assert!(tensure::parse(text).is_err());
    Ok(())
}
