import Tensure.Laws.AffineMap
import Tensure.Laws.Choice
import Tensure.Laws.Comonoid
import Tensure.Laws.Embedding
import Tensure.Laws.Exponential
import Tensure.Laws.Field
import Tensure.Laws.Functor
import Tensure.Laws.Group
import Tensure.Laws.Hartley
import Tensure.Laws.Idempotent
import Tensure.Laws.Identity
import Tensure.Laws.LinearMap
import Tensure.Laws.Monoid
import Tensure.Laws.Semilattice
import Tensure.Laws.Semiring
import Tensure.Laws.Strength
import Tensure.Laws.View
import Tensure.Schemas.Affine
import Tensure.Schemas.Decay
import Tensure.Schemas.Fallback
import Tensure.Schemas.LowRank
import Tensure.Schemas.Network
import Tensure.Schemas.Scan
import Tensure.Schemas.Softmax
import Tensure.Structures.Commutative
import Tensure.Typing.Soundness

/-! Everything that is proved. `Audit.lean` checks what it rests on. -/
