//! Functions, frames and the mapping that holds them.

use tensure_codegen::{Code, Isa};
use tensure_lower::kernel::{BinaryOp, Builder, Function, IndexOp, Lane, Stmt};

use crate::harness::{Arena, Entry, load, store};

fn plus(isa: Isa, addend: i64) -> Function {
    let mut b = Builder::new(isa.target(), 1);
    let sum = b.index_by(IndexOp::Add, b.param(0), addend);
    b.push(Stmt::ReturnUnlessZero(sum));
    b.finish()
}

#[test]
fn functions_of_one_mapping_call_each_other_from_any_thread() {
    for isa in Isa::available() {
        let mut b = Builder::new(isa.target(), 2);
        let result = b.call(b.param(0), vec![b.param(1)]);
        b.push(Stmt::ReturnUnlessZero(result));
        let code = Code::compile(&[plus(isa, 1), b.finish(), plus(isa, 20)], isa).unwrap();
        let through = |callee, x| {
            // SAFETY: the second function calls its first argument, which is one of the others.
            unsafe { Entry(code.entry(1)).call([code.entry(callee) as u64, x, 0, 0, 0, 0]) }
        };
        let elsewhere = std::thread::scope(|scope| scope.spawn(|| through(2, 5)).join().unwrap());
        assert_eq!((through(0, 5), through(0, u64::MAX), elsewhere), (6, 0, 25));
    }
}

#[test]
fn no_functions_make_no_code() {
    let code = Code::compile(&[], Isa::Avx2).unwrap();
    assert_eq!((code.size(), code.disassemble().as_str()), (0, ""));
}

#[test]
#[cfg(target_os = "linux")]
fn code_is_not_writable() {
    let code = Code::compile(&[plus(Isa::Avx2, 1)], Isa::Avx2).unwrap();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let permissions = maps.lines().find_map(|line| {
        let mut fields = line.split(['-', ' ']).map(|field| usize::from_str_radix(field, 16));
        let range = fields.next()?.ok()?..fields.next()?.ok()?;
        range.contains(&(code.entry(0) as usize)).then(|| line.split(' ').nth(1))?
    });
    assert_eq!(permissions, Some("r-xp"));
}

#[test]
fn a_frame_of_many_pages_is_touched_page_by_page() {
    let (mut arena, mut rng) = (Arena::new(1), fastrand::Rng::with_seed(4));
    rng.fill(arena.bytes());
    for isa in Isa::X86 {
        let (bytes, mut b) = (isa.target().vector_bytes, Builder::new(isa.target(), 1));
        let offsets = (0..3 * 4096 + 64 * bytes).step_by(bytes);
        let values: Vec<_> =
            offsets.clone().map(|at| load(&mut b, at, Lane::I32, bytes / 4)).collect();
        let doubled: Vec<_> = values.into_iter().map(|x| b.binary(BinaryOp::Add, x, x)).collect();
        offsets.rev().zip(doubled).for_each(|(at, value)| store(&mut b, at, value));
        let function = b.finish();
        let listing = Code::compile(std::slice::from_ref(&function), isa).unwrap().disassemble();
        assert!(listing.matches("test [rsp], rsp").count() >= 3, "{listing}");
        arena.check(function, isa, "large frame");
    }
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn the_available_sets_are_those_that_linux_lists() {
    let processor = std::fs::read_to_string("/proc/cpuinfo").unwrap();
    let listed = |flags: &[&str]| {
        flags.iter().all(|&flag| processor.split_whitespace().any(|word| word == flag))
    };
    let expected = [
        listed(&["avx2", "fma", "f16c"]),
        listed(&["avx512f", "avx512vl", "avx512dq", "avx512bw"]),
    ];
    assert_eq!(Isa::X86.map(|isa| Isa::available().contains(&isa)), expected);
}
