//! The moves of the arena, as data, and the term that each one writes.

use std::fmt;

use serde::{Deserialize, Serialize};
use tensure_ir::{Result, ensure, error};
use tensure_laws::parts::Family;

use crate::pattern::{Pattern, distinct, family};

/// The lifts that every goal lists, beside its own ops. Any elementwise op may be played.
const UNARY: [&str; 8] = ["neg", "abs", "exp", "log", "sqrt", "rsqrt", "tanh", "sigmoid"];
const BINARY: [&str; 6] = ["add", "sub", "mul", "div", "max", "min"];

/// A term is named by its position on the table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "move", rename_all = "snake_case", deny_unknown_fields)]
pub enum Move {
    /// A scalar op, lifted to whole tensors.
    Lift { op: String, terms: Vec<usize> },
    /// A fold along axes: a reduction, a running fold, a contraction or a transform.
    Fold { op: String, terms: Vec<usize> },
    /// One of the goal's views or casts, after a term.
    Compose { op: String, terms: Vec<usize> },
    /// An admitted law, which rewrites a term at its top.
    Law { op: String, terms: Vec<usize> },
    /// Claims that a term equals the goal, and ends the episode.
    Submit { term: usize },
    /// Gives the episode up.
    Pass {},
}

/// An admitted law, as a move.
pub(super) struct Rewrite {
    pub name: String,
    pub left: Pattern,
    pub right: Pattern,
}

impl Move {
    /// Reads a move from JSON.
    pub fn read(text: &str) -> Result<Self> {
        serde_json::from_str(text).map_err(|cause| {
            error!(InvalidArgument, "this is no move: {cause}")
                .with_help(r#"write one as {"move": "lift", "op": "add", "terms": [0, 1]}"#)
        })
    }

    /// The move that writes the op `head`, unless no move does.
    fn writing(head: &str, terms: Vec<usize>, goal: &Pattern) -> Option<Self> {
        use Family::*;
        let (op, is_own) = (head.to_owned(), goal.heads().contains(&head));
        if head == "shaped" {
            return (terms.len() == 1).then_some(Self::Compose { op, terms });
        }
        let family = family(head).filter(|family| is_own || family.name() == head)?;
        match Some(family).filter(|family| family.takes(terms.len()))? {
            Scalar(_) => Some(Self::Lift { op, terms }),
            Reduce(_) | Contract => Some(Self::Fold { op, terms }),
            // These have attributes, which only the goal can supply.
            Cumulative(_) | Hartley => is_own.then_some(Self::Fold { op, terms }),
            Cast | Reshape | Reverse | Slice | Pad | Windows | Overlap | Concat => {
                is_own.then_some(Self::Compose { op, terms })
            }
            Broadcast | Transpose | Piece => None,
        }
    }

    /// The term that it adds to the table. A move that ends the episode adds none.
    pub(super) fn term(
        &self,
        goal: &Pattern,
        table: &[Pattern],
        laws: &[Rewrite],
    ) -> Result<Option<Pattern>> {
        let term = |&at: &usize| {
            let count = table.len();
            table.get(at).cloned().ok_or_else(|| {
                error!(InvalidArgument, "there is no term {at}: the table has {count}")
            })
        };
        match self {
            Self::Lift { op, terms } | Self::Fold { op, terms } | Self::Compose { op, terms } => {
                let is_legal = Self::writing(op, terms.clone(), goal).as_ref() == Some(self);
                ensure!(is_legal, InvalidArgument, "`{self}` is no move for the goal {goal}");
                Ok(Some(Pattern::op(op, terms.iter().map(term).collect::<Result<Vec<_>>>()?)))
            }
            Self::Law { op, terms } => {
                let law = laws.iter().find(|law| law.name == *op);
                let law =
                    law.ok_or_else(|| error!(InvalidArgument, "no admitted law is named `{op}`"))?;
                ensure!(terms.len() == 1, InvalidArgument, "a law rewrites one term");
                let term = term(&terms[0])?;
                law.apply(&term)
                    .map(Some)
                    .ok_or_else(|| error!(InvalidArgument, "`{op}` does not match {term}"))
            }
            Self::Submit { term: at } => term(at).map(|_| None),
            Self::Pass {} => Ok(None),
        }
    }

    /// The usual moves that add a new term: the laws first, and then by the size of what they write.
    pub(super) fn building(goal: &Pattern, table: &[Pattern], laws: &[Rewrite]) -> Vec<Self> {
        let mut moves = vec![];
        for (law, at) in laws.iter().flat_map(|law| (0..table.len()).map(move |at| (law, at))) {
            if law.apply(&table[at]).is_some_and(|term| !table.contains(&term)) {
                moves.push(Self::Law { op: law.name.clone(), terms: vec![at] });
            }
        }
        let usable: Vec<_> = (0..table.len()).filter(|&at| table[at] != *goal).collect();
        let heads = goal
            .heads()
            .into_iter()
            .chain(UNARY)
            .chain(BINARY)
            .chain(["sum", "contract", "shaped"]);
        let (heads, mut tuples) = (distinct(heads), vec![vec![]]);
        for arity in 1..=if heads.contains(&"where") { 3 } else { 2 } {
            let longer = |tuple: &Vec<usize>| {
                usable.iter().map(|&at| [&tuple[..], &[at]].concat()).collect::<Vec<_>>()
            };
            tuples = tuples.iter().flat_map(longer).collect();
            for (&head, terms) in
                heads.iter().flat_map(|head| tuples.iter().map(move |terms| (head, terms)))
            {
                let operands = || terms.iter().map(|&at| table[at].clone());
                let is_listed = match family(head) {
                    Some(Family::Concat) => arity == 2,
                    Some(own) if own.commutes() => terms.is_sorted(),
                    _ => {
                        head != "where"
                            || goal.parts().iter().any(|part| {
                                part.head() == Some("where")
                                    && part.operands()[0].parts().contains(&&table[terms[0]])
                            })
                    }
                };
                if is_listed
                    && let Some(next) = Self::writing(head, terms.clone(), goal)
                    && !operands().all(|operand| matches!(operand, Pattern::Word(_)))
                    && !table.contains(&Pattern::op(head, operands()))
                {
                    moves.push(next);
                }
            }
        }
        moves
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, op, terms) = match self {
            Self::Lift { op, terms } => ("lift", op, terms),
            Self::Fold { op, terms } => ("fold", op, terms),
            Self::Compose { op, terms } => ("compose", op, terms),
            Self::Law { op, terms } => ("law", op, terms),
            Self::Submit { term } => return write!(f, "submit {term}"),
            Self::Pass {} => return f.write_str("pass"),
        };
        write!(f, "{kind} {op}")?;
        terms.iter().try_for_each(|term| write!(f, " {term}"))
    }
}

/// What the variables and the heads of a left side stand for.
#[derive(Clone, Default)]
struct Bindings<'a> {
    terms: Vec<(&'a str, &'a Pattern)>,
    heads: Vec<(&'a str, &'a str)>,
}

fn bind<'a, T: PartialEq + Copy>(known: &mut Vec<(&'a str, T)>, name: &'a str, value: T) -> bool {
    known.push((name, value));
    known.iter().all(|&(other, earlier)| other != name || earlier == value)
}

impl<'a> Bindings<'a> {
    fn matching(mut self, left: &'a Pattern, term: &'a Pattern) -> Option<Self> {
        match (left, term) {
            (Pattern::Variable(name), _) => bind(&mut self.terms, name, term).then_some(self),
            (Pattern::Op(head, parts), Pattern::Op(own, operands)) => {
                let kind = family(head)
                    .filter(|&kind| family(own) == Some(kind) && parts.len() == operands.len())?;
                if !bind(&mut self.heads, head, own) && head != kind.name() {
                    return None;
                }
                let in_order = |is_swapped: bool| {
                    let operand = |at: usize| &operands[if is_swapped { 1 - at } else { at }];
                    (0..parts.len())
                        .try_fold(self.clone(), |known, at| known.matching(&parts[at], operand(at)))
                };
                in_order(false).or_else(|| kind.commutes().then(|| in_order(true))?)
            }
            _ => (left == term).then_some(self),
        }
    }

    fn fill(&self, right: &Pattern) -> Pattern {
        match right {
            Pattern::Op(head, operands) => {
                let head =
                    self.heads.iter().find(|pair| pair.0 == head).map_or(&**head, |pair| pair.1);
                Pattern::op(head, operands.iter().map(|operand| self.fill(operand)))
            }
            Pattern::Variable(name) => {
                self.terms.iter().find(|pair| pair.0 == name).map_or(right, |pair| pair.1).clone()
            }
            Pattern::Word(_) => right.clone(),
        }
    }
}

impl Rewrite {
    /// It goes by form alone. Whether the guard holds is for the gauntlet to find.
    fn apply(&self, term: &Pattern) -> Option<Pattern> {
        Bindings::default().matching(&self.left, term).map(|bindings| bindings.fill(&self.right))
    }
}
