//! Gives a shadow its axes back. A view or a fold that commutes with the ops around it may stand
//! anywhere among them, so each that the left side has is tried at each set of places.
//!
//! Broadcasts and transposes need no place: the right side of a law gets them where it needs them.

use tensure_ir::op::Monoid;
use tensure_laws::parts::Family;

use crate::pattern::{Pattern, distinct, family};

/// The most right sides that one shadow grows into.
const MOST_FORMS: usize = 160;

fn kind(pattern: &Pattern) -> Option<Family> {
    family(pattern.head()?)
}

/// What a right side calls the op at the top of `part`, if it is one that needs a place.
fn placed(part: &Pattern) -> Option<&str> {
    match kind(part).filter(|_| part.operands().len() == 1)? {
        Family::Scalar(_) | Family::Broadcast | Family::Transpose => None,
        family @ Family::Reduce(_) => Some(family.name()),
        _ => part.head(),
    }
}

/// The right sides for `left` whose shadow is `shadow`, the smallest first.
pub(super) fn forms(left: &Pattern, shadow: &Pattern) -> Vec<Pattern> {
    let has = |wanted: Family| left.parts().into_iter().any(|part| kind(part) == Some(wanted));
    let (sums, multiplies) = (has(Family::Reduce(Monoid::Sum)), has(Family::Contract));
    let has_number = left.parts().iter().any(|part| matches!(part, Pattern::Word(_)));
    let mut heads = distinct(left.parts().into_iter().filter_map(placed));
    // A product with what does not vary along the summed axis is a sum.
    heads.extend((multiplies && !sums && (has_number || has(Family::Broadcast))).then_some("sum"));

    let mut forms = if sums || multiplies { products(shadow) } else { vec![shadow.clone()] };
    for head in heads {
        let mut spellings = vec![head];
        if shadow.heads().iter().any(|head| matches!(*head, "neg" | "sub")) {
            spellings.extend(
                [("amax", "amin"), ("amin", "amax")]
                    .iter()
                    .filter(|pair| pair.0 == head)
                    .map(|pair| pair.1),
            );
        }
        forms = spellings
            .iter()
            .flat_map(|head| forms.iter().flat_map(|form| placements(form, head)))
            .collect();
        forms.sort_by_cached_key(Pattern::size);
        forms.truncate(MOST_FORMS);
    }
    let variants: Vec<_> = forms.iter().flat_map(|form| variants(left, form)).collect();
    forms.extend(variants);
    forms
}

/// `term` with each choice of its products made contractions.
fn products(term: &Pattern) -> Vec<Pattern> {
    let Pattern::Op(head, operands) = term else { return vec![term.clone()] };
    let choices: Vec<_> = operands.iter().map(products).collect();
    let is_scaling = operands.iter().any(|operand| matches!(operand, Pattern::Word(_)));
    let heads =
        [head.as_str()].into_iter().chain((head == "mul" && !is_scaling).then_some("contract"));
    heads.flat_map(|head| combinations(head, &choices)).collect()
}

/// `term` with the op `head` at each set of places of which none is above another.
fn placements(term: &Pattern, head: &str) -> Vec<Pattern> {
    let mut found = match term {
        Pattern::Word(_) => return vec![term.clone()],
        Pattern::Variable(_) => vec![term.clone()],
        Pattern::Op(own, operands) => combinations(
            own,
            &operands.iter().map(|operand| placements(operand, head)).collect::<Vec<_>>(),
        ),
    };
    found.push(Pattern::op(head, [term.clone()]));
    found
}

fn combinations(head: &str, choices: &[Vec<Pattern>]) -> Vec<Pattern> {
    let mut lists = vec![vec![]];
    for choice in choices {
        let longer = |list: &Vec<Pattern>| {
            choice
                .iter()
                .map(|next| [&list[..], std::slice::from_ref(next)].concat())
                .collect::<Vec<_>>()
        };
        lists = lists.iter().flat_map(longer).collect();
    }
    lists.into_iter().map(|operands| Pattern::op(head, operands)).collect()
}

/// What one element along each axis hides: a factor that counts elements, a change of shape, and
/// the arithmetic of indices.
fn variants(left: &Pattern, form: &Pattern) -> Vec<Pattern> {
    let heads = |wanted: &dyn Fn(Family) -> bool| -> Vec<&str> {
        left.heads().into_iter().filter(|head| family(head).is_some_and(wanted)).collect()
    };
    let (mut variants, is_plain) = (vec![], form.head().is_none());
    let times = |size: String| Pattern::op("mul", [form.clone(), Pattern::Word(size)]);
    let repeats = !heads(&|family| family == Family::Broadcast).is_empty();
    if repeats && form.size() <= 2 {
        let sums =
            heads(&|family| matches!(family, Family::Reduce(Monoid::Sum) | Family::Contract));
        variants.extend(sums.iter().map(|sum| times(format!("(size {sum} broadcast)"))));
    }
    let transforms = heads(&|family| family == Family::Hartley).into_iter();
    variants.extend(
        transforms
            .filter(|head| !form.heads().contains(head))
            .map(|head| times(format!("(size {head})"))),
    );
    let reshapes = heads(&|family| family == Family::Reshape);
    if is_plain && !heads(&|family| matches!(family, Family::Reduce(_))).is_empty()
        || !reshapes.is_empty() && reshapes.iter().all(|head| !form.heads().contains(head))
    {
        variants.push(Pattern::op("shaped", [form.clone()]));
    }
    if let ([a, b], Pattern::Op(head, operands)) =
        (&heads(&|family| matches!(family, Family::Slice | Family::Pad))[..], form)
        && head == b
    {
        for (p, q) in [(a, b), (b, a)] {
            for start in [
                format!("(+ (start {p}) (* (start {q}) (step {p})))"),
                format!("(- (start {p}) (start {q}))"),
            ] {
                let words =
                    [":start".into(), start, ":step".into(), format!("(* (step {a}) (step {b}))")];
                variants.push(Pattern::op(
                    head,
                    operands.iter().cloned().chain(words.map(Pattern::Word)),
                ));
            }
        }
    }
    variants
}

/// `left` with its top op, as a map of one operand, taken through the sum or the concatenation in
/// that operand. These grow, or drop a piece, so no search of shadows finds them.
pub(super) fn distributed(left: &Pattern) -> Vec<Pattern> {
    let (Pattern::Op(head, operands), Some(outer)) = (left, kind(left)) else { return vec![] };
    let mut found = vec![];
    for (position, operand) in operands.iter().enumerate() {
        if let (Family::Slice, Some(Family::Concat), [first, second]) =
            (outer, kind(operand), operand.operands())
        {
            let before =
                format!("(- (start {head}) (size {first} {}))", operand.head().unwrap_or_default());
            found.push(Pattern::op(head, [first.clone()]));
            found.push(Pattern::op(
                head,
                [second.clone(), Pattern::Word(":start".into()), Pattern::Word(before)],
            ));
        }
        let join = match (outer, operand.head(), kind(operand)) {
            (Family::Reduce(monoid), _, Some(Family::Concat)) => monoid.binary().name(),
            (Family::Contract | Family::Reduce(Monoid::Sum), Some(sum @ ("add" | "sub")), _) => sum,
            _ => continue,
        };
        let around = |part: &Pattern| {
            let mut operands = operands.clone();
            operands[position] = part.clone();
            Pattern::op(head, operands)
        };
        found
            .extend(operand.operands().iter().map(around).reduce(|a, b| Pattern::op(join, [a, b])));
    }
    found
}
