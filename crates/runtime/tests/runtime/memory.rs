use std::sync::Arc;

use tensure_ir::{Code, DType, Scalar};
use tensure_runtime::{Heap, Tensor, with_scratch};

use crate::{floats, noise, tensor};

#[test]
fn blocks_are_aligned_and_the_cache_is_bounded() {
    let sizes = [0, 1, 65, 4096, 200 << 20, 200 << 20, 200 << 20, 600 << 20];
    let blocks = sizes.map(|bytes| Heap::allocate(bytes).unwrap());
    for (block, bytes) in blocks.iter().zip(sizes) {
        assert!(block.capacity() >= bytes && block.as_ptr().addr() % Heap::ALIGNMENT == 0);
    }
    drop(blocks);
    assert!(Heap::cached_bytes() <= Heap::CACHE_LIMIT);
}

#[test]
fn a_size_past_the_limit_is_an_error() {
    assert_eq!(Heap::allocate(usize::MAX).unwrap_err().code(), Code::Limit);
    for shape in [[1 << 40, 1 << 40, 1], [0, 1 << 40, 1 << 40]] {
        assert_eq!(Tensor::zeros(DType::F32, &shape).unwrap_err().code(), Code::Limit);
    }
}

#[test]
fn zeros_are_zero_in_recycled_memory() {
    drop(noise(DType::F64, &[777], 1));
    assert_eq!(floats(&Tensor::zeros(DType::F64, &[777]).unwrap()), [0.0; 777]);
}

#[test]
fn scratch_memory_is_reused_but_never_lent_twice() {
    let address = || with_scratch(1000, |start| start.addr()).unwrap();
    assert_eq!(address(), address());
    with_scratch(1000, |outer| assert!(address().abs_diff(outer.addr()) >= 1000)).unwrap();
}

#[test]
fn writing_copies_only_shared_memory() {
    let original = tensor(DType::F32, &[2], [1.0, 2.0]);
    let mut clone = original.clone();
    clone.make_mut::<f32>().unwrap()[0] = 5.0;
    assert_eq!((floats(&original), floats(&clone)), (vec![1.0, 2.0], vec![5.0, 2.0]));
    let start = clone.as_ptr();
    assert_eq!(clone.into_unique().unwrap().as_ptr(), start);
}

#[test]
fn foreign_memory_is_borrowed_kept_alive_and_never_written() {
    let owner = Arc::new([1.0_f64, 2.0]);
    // SAFETY: the owner holds two aligned `f64`s that never change.
    let mut borrowed =
        unsafe { Tensor::foreign(DType::F64, &[2], owner.as_ptr().cast(), owner.clone()) };
    assert_eq!((borrowed.as_ptr(), Arc::strong_count(&owner)), (owner.as_ptr().cast(), 2));
    borrowed.make_mut::<f64>().unwrap()[0] = 5.0;
    assert_eq!((*owner, Arc::strong_count(&owner)), ([1.0, 2.0], 1));
}

#[test]
fn literals_round_trip_in_every_dtype() {
    for &dtype in DType::ALL {
        for shape in [&[][..], &[0, 2], &[2, 3]] {
            let elements = (-2..).map(|x| Scalar::from_int(dtype, x)).take(shape.iter().product());
            let tensor = Tensor::from_scalars(dtype, shape, elements.clone()).unwrap();
            assert!(tensor.to_literal().unwrap().elements().eq(elements));
            assert_eq!(Tensor::from_literal(&tensor.to_literal().unwrap()).unwrap(), tensor);
        }
    }
}

#[test]
fn strided_views_copy_in_and_out() {
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..300 {
        let dtype = rng.choice([DType::U8, DType::I16, DType::F32, DType::I64]).unwrap();
        let width = dtype.bytes();
        let shape: Vec<usize> =
            (0..rng.usize(..4)).map(|_| rng.choice([0, 1, 2, 3, 5, 35]).unwrap()).collect();
        // Lays the axes out in any order, each perhaps spaced out or reversed, at an odd address.
        let (mut order, mut strides): (Vec<_>, _) =
            ((0..shape.len()).collect(), vec![0; shape.len()]);
        rng.shuffle(&mut order);
        let (mut span, mut start) = (width, 1);
        for axis in order {
            let (stride, backwards) = (span * rng.choice([1, 1, 2]).unwrap(), rng.u8(..4) == 0);
            strides[axis] = if backwards { -(stride as isize) } else { stride as isize };
            start += if backwards { stride * shape[axis].saturating_sub(1) } else { 0 };
            span = stride * shape[axis].max(1);
        }
        let memory: Vec<u8> = (0..=span).map(|i| (i * 31 + i / 251) as u8).collect();
        let offsets =
            shape.iter().zip(&strides).fold(vec![start as isize], |offsets, (&size, stride)| {
                offsets
                    .iter()
                    .flat_map(|offset| (0..size as isize).map(move |i| offset + i * stride))
                    .collect()
            });
        let mut written = vec![0; memory.len()];
        // SAFETY: every offset lies within `memory`, and so within `written`.
        let dense = unsafe {
            let dense =
                Tensor::from_strided(dtype, &shape, memory.as_ptr().add(start), &strides).unwrap();
            dense.write_strided(written.as_mut_ptr().add(start), &strides);
            dense
        };
        let bytes = || offsets.iter().flat_map(|&offset| offset as usize..offset as usize + width);
        assert!(bytes().map(|i| &memory[i]).eq(dense.bytes()), "{shape:?} by {strides:?}");
        let mut expected = vec![0; memory.len()];
        bytes().for_each(|i| expected[i] = memory[i]);
        assert!(written == expected, "{shape:?} by {strides:?}");
    }
}
