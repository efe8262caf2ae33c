//! Loops and branches, for a [`Builder`] and for anything that holds one.

use super::{Builder, Carried, Stmt, Ty, Var};

/// Builds the statements that have blocks. Each block is built by a closure that gets `self` back.
pub trait Structure: Sized {
    fn builder(&mut self) -> &mut Builder;

    /// Runs `build` in line, but lets nothing move out of it or be shared across its edges.
    fn isolated<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        self.builder().open(true);
        let outcome = build(self);
        self.builder().dissolve();
        outcome
    }

    /// A loop of `trips` trips. `body` takes the counter and the carried values, and gives the
    /// next ones; the last are returned. A single trip needs no loop.
    fn repeat(
        &mut self,
        (start, trips, step): (i64, i64, i64),
        initial: &[Var],
        body: impl FnOnce(&mut Self, Var, &[Var]) -> Vec<Var>,
    ) -> Vec<Var> {
        let b = self.builder();
        if trips <= 0 {
            return initial.to_vec();
        }
        if trips == 1 {
            let counter = b.integer(start);
            let last = body(self, counter, initial);
            return self.builder().conform(&last, initial);
        }
        let counter = b.fresh(Ty::Index, b.depth() + 1);
        let (carried, current, last) = carry(b, initial);
        b.open(false);
        let next = body(self, counter, &current);
        let body = self.builder().close(next, Some(initial));
        self.builder().push(Stmt::For {
            counter,
            start,
            end: start + trips * step,
            step,
            carried,
            body,
        });
        last
    }

    /// See [`Stmt::While`]. `part` builds the test when given `false`, then the body.
    fn repeat_while(
        &mut self,
        initial: &[Var],
        mut part: impl FnMut(&mut Self, bool, &[Var]) -> Vec<Var>,
    ) -> Vec<Var> {
        let (carried, current, last) = carry(self.builder(), initial);
        let [test, body] = [false, true].map(|is_body| {
            self.builder().open(true);
            let values = part(self, is_body, &current);
            self.builder().close(values, is_body.then_some(initial))
        });
        self.builder().push(Stmt::While { carried, test, body });
        last
    }

    /// See [`Stmt::If`]. `branch` builds the `then` block when given `true`, then the other.
    fn choose(
        &mut self,
        condition: Var,
        mut branch: impl FnMut(&mut Self, bool) -> Vec<Var>,
    ) -> Vec<Var> {
        let mut block = |taken, like: Option<&[Var]>| {
            self.builder().open(true);
            let values = branch(self, taken);
            self.builder().close(values, like)
        };
        let then = block(true, None);
        let otherwise = block(false, Some(&then.yields));
        let b = self.builder();
        let results: Vec<_> =
            then.yields.iter().map(|&value| b.fresh(b.ty(value), b.depth())).collect();
        b.push(Stmt::If { condition, then, otherwise, results: results.clone() });
        results
    }
}

impl Structure for Builder {
    fn builder(&mut self) -> &mut Builder {
        self
    }
}

/// The carried values of a loop, with their names inside it and after it.
fn carry(b: &mut Builder, initial: &[Var]) -> (Vec<Carried>, Vec<Var>, Vec<Var>) {
    let carried = initial.iter().map(|&initial| {
        let (ty, depth) = (b.ty(initial), b.depth());
        Carried { initial, current: b.fresh(ty, depth + 1), last: b.fresh(ty, depth) }
    });
    let carried: Vec<_> = carried.collect();
    let (current, last) = carried.iter().map(|value| (value.current, value.last)).unzip();
    (carried, current, last)
}
