//! Rust's operators, with the meaning that they have in NumPy: `/` is true division, and `%`
//! floors.

use std::ops;

use crate::Tensor;
use crate::argument::library;

macro_rules! binary {
    ($($operator:ident $method:ident $assign:ident $assign_method:ident $name:literal;)*) => {$(
        impl<T: Into<Tensor>> ops::$operator<T> for &Tensor {
            type Output = Tensor;

            #[track_caller]
            fn $method(self, other: T) -> Tensor {
                library!($name, self, other.into())
            }
        }

        impl<T: Into<Tensor>> ops::$operator<T> for Tensor {
            type Output = Tensor;

            #[track_caller]
            fn $method(self, other: T) -> Tensor {
                library!($name, self, other.into())
            }
        }

        /// Rebinds the tensor; its clones keep their value.
        impl<T: Into<Tensor>> ops::$assign<T> for Tensor {
            #[track_caller]
            fn $assign_method(&mut self, other: T) {
                *self = library!($name, &*self, other.into());
            }
        }

        // One type for each kind of literal, so that `(2.0 * x).sum(..)` needs no annotation.
        binary!(@left $operator $method $name: f64, Tensor; f64, &Tensor);
        binary!(@left $operator $method $name: i32, Tensor; i32, &Tensor);
    )*};
    (@left $operator:ident $method:ident $name:literal: $($left:ty, $right:ty);*) => {$(
        impl ops::$operator<$right> for $left {
            type Output = Tensor;

            #[track_caller]
            fn $method(self, other: $right) -> Tensor {
                library!($name, Tensor::from(self), other)
            }
        }
    )*};
}

binary! {
    Add add AddAssign add_assign "add";
    Sub sub SubAssign sub_assign "subtract";
    Mul mul MulAssign mul_assign "multiply";
    Div div DivAssign div_assign "divide";
    Rem rem RemAssign rem_assign "remainder";
    BitAnd bitand BitAndAssign bitand_assign "bitwise_and";
    BitOr bitor BitOrAssign bitor_assign "bitwise_or";
    BitXor bitxor BitXorAssign bitxor_assign "bitwise_xor";
    Shl shl ShlAssign shl_assign "left_shift";
    Shr shr ShrAssign shr_assign "right_shift";
}

macro_rules! unary {
    ($($operator:ident $method:ident $name:literal $operand:ty;)*) => {$(
        impl ops::$operator for $operand {
            type Output = Tensor;

            #[track_caller]
            fn $method(self) -> Tensor {
                library!($name, self)
            }
        }
    )*};
}

unary! {
    Neg neg "negative" Tensor;
    Neg neg "negative" &Tensor;
    Not not "invert" Tensor;
    Not not "invert" &Tensor;
}
