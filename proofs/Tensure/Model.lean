import Tensure.Algebra.Word
import Tensure.Tensor.Hartley
import Tensure.Tensor.Ops
import Tensure.Tensor.Reshape

/-! All that the statements of the laws are written in. These definitions are trusted. -/
