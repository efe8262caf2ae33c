//! Moves steps past one another without changing what they compute. Both kinds of fusion are
//! [`join_backward`] with a rule for what may be joined.

use crate::step::Effects;

/// How far back a step looks for a partner. It keeps fusion linear in the program's length.
pub const REACH: usize = 48;

/// Something in a block, with its effects at hand.
pub struct Ordered<T> {
    pub item: T,
    pub effects: Effects,
}

/// Marks what in `between` must run before `last`. Gives `None` if any of that must also run
/// after `first`, so that `last` cannot be brought next to it.
pub fn prerequisites<T>(
    first: &Effects,
    between: &[Ordered<T>],
    last: &Effects,
) -> Option<Vec<bool>> {
    let (mut needed, mut found) = (vec![false; between.len()], vec![last]);
    for (position, step) in between.iter().enumerate().rev() {
        if found.iter().any(|later| later.conflicts(&step.effects)) {
            if first.conflicts(&step.effects) {
                return None;
            }
            needed[position] = true;
            found.push(&step.effects);
        }
    }
    Some(needed)
}

/// Splits `items` into those that are marked and the others.
pub fn split<T>(items: impl IntoIterator<Item = T>, marks: &[bool]) -> (Vec<T>, Vec<T>) {
    let mut marks = marks.iter();
    items.into_iter().partition(|_| marks.next() == Some(&true))
}

/// Appends `new` to `block`, joined to the latest earlier item that `plan` accepts and that it
/// can be moved next to, and so on with what comes of that.
pub fn join_backward<T, P>(
    block: &mut Vec<Ordered<T>>,
    mut new: Ordered<T>,
    plan: &impl Fn(&Ordered<T>, &Ordered<T>) -> Option<P>,
    join: &impl Fn(T, T, P) -> T,
) {
    let mut passed = vec![];
    let partner = |block: &[Ordered<T>], new: &Ordered<T>| {
        (block.len().saturating_sub(REACH)..block.len()).rev().find_map(|position| {
            let plan = plan(&block[position], new)?;
            Some((
                position,
                plan,
                prerequisites(&block[position].effects, &block[position + 1..], &new.effects)?,
            ))
        })
    };
    while let Some((position, plan, needed)) = partner(block, &new) {
        let (before, after) = split(block.drain(position + 1..), &needed);
        let Ordered { item, mut effects } = block.pop().expect("the partner is last now");
        effects.extend(&new.effects);
        new = Ordered { item: join(item, new.item, plan), effects };
        block.extend(before);
        passed.push(after);
    }
    block.push(new);
    block.extend(passed.into_iter().rev().flatten());
}
