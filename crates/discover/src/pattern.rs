//! One side of a law, as a tree of words that can be built, compared and printed.
//!
//! An op with attributes that must be told from another of its family has a digit after its name,
//! as in `slice1` and `slice2`. The statement of a law declares those as op variables.

use std::fmt;

use serde::{Deserialize, Serialize};
use tensure_laws::parts::Family;
use tensure_syntax::reader::{self, Form};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pattern {
    Op(String, Vec<Pattern>),
    Variable(String),
    /// A number, or other text that holds no variable, such as `(size sum)`.
    Word(String),
}

/// The family that the head of a pattern stands for.
pub(crate) fn family(head: &str) -> Option<Family> {
    Family::named(head).or_else(|| Family::named(head.trim_end_matches(char::is_numeric)))
}

impl Pattern {
    pub fn op(head: &str, operands: impl IntoIterator<Item = Pattern>) -> Self {
        Self::Op(head.into(), operands.into_iter().collect())
    }

    pub fn number(number: f64) -> Self {
        let text = format!("{number:?}");
        Self::Word(text.strip_suffix(".0").filter(|&whole| whole != "-0").unwrap_or(&text).into())
    }

    /// The two sides of a law's statement, if each of its op variables is one family's.
    pub fn sides(statement: &str) -> Option<[Self; 2]> {
        let file = "statement".into();
        let forms = reader::read(statement, &file).ok()?;
        Some([Self::read(forms.first()?)?, Self::read(forms.get(2)?)?])
    }

    fn read(form: &Form) -> Option<Self> {
        let Some((head, operands)) = form.as_list().and_then(<[_]>::split_first) else {
            let word = || {
                form.word().map(|word| word.parse().map_or(Self::Word(word.into()), Self::number))
            };
            return form.as_name().map(|name| Self::Variable(name.into())).or_else(word);
        };
        let head = head.as_name().filter(|&head| family(head).is_some() || head == "shaped")?;
        Some(Self::op(head, operands.iter().map(Self::read).collect::<Option<Vec<_>>>()?))
    }

    /// One spelling for all orders of the operands of commutative ops.
    pub fn sorted(&self) -> Self {
        let Self::Op(head, operands) = self else { return self.clone() };
        let mut operands: Vec<_> = operands.iter().map(Self::sorted).collect();
        if family(head).is_some_and(Family::commutes) {
            operands.sort();
        }
        Self::op(head, operands)
    }

    pub fn operands(&self) -> &[Pattern] {
        match self {
            Self::Op(_, operands) => operands,
            Self::Variable(_) | Self::Word(_) => &[],
        }
    }

    pub fn head(&self) -> Option<&str> {
        if let Self::Op(head, _) = self { Some(head) } else { None }
    }

    /// Its distinct parts, each after its own parts.
    pub fn parts(&self) -> Vec<&Pattern> {
        let all = self.operands().iter().flat_map(Self::parts).chain([self]);
        distinct(all)
    }

    /// The distinct heads of its ops.
    pub fn heads(&self) -> Vec<&str> {
        distinct(self.parts().into_iter().filter_map(Self::head))
    }

    /// How many distinct ops it has.
    pub fn size(&self) -> usize {
        self.parts().into_iter().filter_map(Self::head).count()
    }

    /// The statement of the law that rewrites this to `right`.
    pub fn statement(&self, right: &Pattern) -> String {
        let declare = |head: &str| {
            let family = family(head).filter(|family| family.name() != head)?;
            Some(format!("({head} {})", family.name()))
        };
        match &self.heads().into_iter().filter_map(declare).collect::<Vec<_>>()[..] {
            [] => format!("{self} => {right}"),
            declared => format!("{self} => {right} :for ({})", declared.join(" ")),
        }
    }
}

/// The items in their order, without repeats. There are only ever a few.
pub(crate) fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = vec![];
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(word) | Self::Word(word) => f.write_str(word),
            Self::Op(head, operands) => {
                write!(f, "({head}")?;
                operands.iter().try_for_each(|operand| write!(f, " {operand}"))?;
                f.write_str(")")
            }
        }
    }
}
