//! Two players to beat. Both see only what the board shows to any player.

use fastrand::Rng;
use tensure_ir::Result;

use super::{Board, Move, Term};

pub trait Player {
    /// The next move of an episode that is not over.
    fn choose(&mut self, board: &mut Board) -> Result<Move>;
}

/// Draws a kind of move, and then a move of that kind. It never passes while it can do more.
pub struct Random(Rng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Rng::with_seed(seed))
    }
}

impl Player for Random {
    fn choose(&mut self, board: &mut Board) -> Result<Move> {
        let mut moves = board.observe().moves;
        moves.retain(|each| *each != Move::Pass {});
        let kinds = crate::pattern::distinct(moves.iter().map(std::mem::discriminant));
        let kind = self.0.choice(kinds);
        moves.retain(|each| Some(std::mem::discriminant(each)) == kind);
        Ok(self.0.choice(moves).unwrap_or(Move::Pass {}))
    }
}

/// Looks one move ahead. It builds the term that agrees with the goal and saves most, submits it
/// once no move saves more, and passes if there is none.
pub struct Greedy;

impl Player for Greedy {
    fn choose(&mut self, board: &mut Board) -> Result<Move> {
        let seen = board.observe();
        let mut best = (None, Move::Pass {});
        for next in seen.moves {
            let term = match next {
                Move::Submit { term } => Some(seen.terms[term].clone()),
                _ if seen.moves_left > 1 => board.preview(&next)?,
                _ => None,
            };
            let worth =
                term.filter(|term| term.agrees).as_ref().map(Term::bill).filter(|bill| bill.pays());
            if worth > best.0 {
                best = (worth, next);
            }
        }
        Ok(best.1)
    }
}
