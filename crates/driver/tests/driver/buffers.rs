#![allow(unsafe_code)]

use tensure_driver::{Activity, Array, Buffer, Mode, Mutation, autodiff};
use tensure_ir::{Code, DType, Result};

use crate::call;

/// A view of `count` elements: `(start, count, step)`.
type View = (usize, usize, isize);

/// Runs `first = last * last` in reverse mode on views of the numbers 0 to 11.
fn square_into(args: &[(View, Option<View>)], writes: bool) -> ([f64; 12], Result<()>) {
    let mut memory: [f64; 12] = std::array::from_fn(|i| i as f64);
    let base = memory.as_mut_ptr();
    // SAFETY: the tests give views within `memory`, which outlives them.
    let view = |(start, count, step): View| unsafe {
        Buffer::new(base.add(start).cast(), DType::F64, &[count], &[step * 8], true)
    };
    let args: Vec<_> =
        args.iter().map(|&(p, s)| Activity { primal: view(p), shadow: s.map(view) }).collect();
    let outcome = autodiff(Mode::Reverse, &args, |initial: &[Array], positions| {
        let mut contents = initial.to_vec();
        if writes {
            contents[positions[0]] = call("square", &[&initial[positions[positions.len() - 1]]])?;
        }
        Ok(Mutation { contents, result: None })
    });
    (memory, outcome.map(drop))
}

#[test]
fn interleaved_and_reversed_views_do_not_overlap() {
    let (y, dy, x, dx) = ((0, 2, 4), (1, 2, 4), (6, 2, -4), (3, 2, 4));
    let (memory, outcome) = square_into(&[(y, Some(dy)), (x, Some(dx))], true);
    outcome.unwrap();
    assert_eq!(memory[..8], [36.0, 0.0, 2.0, 3.0 + 12.0, 4.0, 0.0, 6.0, 7.0 + 20.0]);
}

#[test]
fn the_same_pair_twice_is_one_buffer() {
    let pair = ((2, 2, 1), Some((4, 2, 1)));
    let (memory, outcome) = square_into(&[pair, pair], true);
    outcome.unwrap();
    assert_eq!(memory[2..6], [4.0, 9.0, 16.0, 30.0]);
}

#[test]
fn constants_may_overlap_while_they_are_only_read() {
    square_into(&[((0, 2, 1), None), ((1, 2, 1), None)], false).1.unwrap();
}

#[test]
fn any_other_overlap_is_refused_before_anything_is_written() {
    let (a, b, c) = ((0, 2, 1), (2, 2, 1), (4, 2, 1));
    let cases = [
        vec![(a, Some(a))],
        vec![(a, Some((1, 2, 1)))],
        vec![(a, Some(b)), (c, Some(b))],
        vec![(a, Some(b)), (a, Some(c))],
        vec![(a, Some(b)), (b, Some(a))],
        vec![(a, Some(b)), (a, None)],
        vec![(a, Some(b)), ((1, 2, -1), Some(c))],
        vec![(a, Some((5, 2, 0)))],
        vec![(a, None), ((1, 2, 1), None)],
    ];
    for case in cases {
        let (memory, outcome) = square_into(&case, true);
        assert_eq!(outcome.unwrap_err().code(), Code::Aliased, "{case:?}");
        assert_eq!(memory, std::array::from_fn(|i| i as f64), "{case:?}");
    }
}
