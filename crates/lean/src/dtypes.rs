//! Sorts a law's terms into classes of one dtype, and picks the most general Lean types on which
//! the ops of each class have a meaning.

use crate::{Result, Unmodelled};

/// Terms that have one dtype.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Class(usize);

/// What an op asks of its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Ring,
    Order,
    /// A least and a greatest element, which the reals lack.
    Ends,
    /// The op differs between floats and integers.
    Concrete,
    Float,
    Bool,
}

/// The Lean type of the elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carrier {
    Any,
    Ring,
    Chain,
    Float,
    /// Any integer dtype, or `bool`.
    Word,
    Bool,
}

#[derive(Default)]
pub struct Dtypes {
    /// For each class, the first that is known to equal it.
    leaders: Vec<usize>,
    needs: Vec<(Class, Need)>,
}

impl Dtypes {
    pub fn fresh(&mut self) -> Class {
        self.leaders.push(self.leaders.len());
        Class(self.leaders.len() - 1)
    }

    pub fn boolean(&mut self) -> Class {
        let class = self.fresh();
        self.need(class, Need::Bool);
        class
    }

    pub fn need(&mut self, class: Class, need: Need) {
        self.needs.push((class, need));
    }

    pub fn same(&self, a: Class, b: Class) -> bool {
        self.leaders[a.0] == self.leaders[b.0]
    }

    pub fn unify(&mut self, a: Class, b: Class) {
        let (a, b) = (self.leaders[a.0], self.leaders[b.0]);
        self.leaders.iter_mut().filter(|each| **each == a.max(b)).for_each(|each| *each = a.min(b));
    }

    fn carriers(&self, class: Class) -> Result<&'static [Carrier]> {
        let has = |need| self.needs.iter().any(|each| each.1 == need && self.same(each.0, class));
        let is_concrete = has(Need::Concrete) || has(Need::Ring) && has(Need::Order);
        if has(Need::Ends)
            && [Need::Ring, Need::Concrete, Need::Float, Need::Bool].into_iter().any(has)
        {
            return Err(Unmodelled("arithmetic beside an infinity, or beside a greatest element"));
        }
        Ok(match (has(Need::Float), has(Need::Bool)) {
            (true, true) => &[],
            (true, false) => &[Carrier::Float],
            (false, true) => &[Carrier::Bool],
            _ if is_concrete => &[Carrier::Float, Carrier::Word],
            _ if has(Need::Ring) => &[Carrier::Ring],
            _ if has(Need::Order) || has(Need::Ends) => &[Carrier::Chain],
            _ => &[Carrier::Any],
        })
    }

    /// Choices of carriers that together cover every dtype.
    pub fn assignments(&self) -> Result<Vec<Assignment>> {
        let mut all = vec![Assignment(vec![])];
        let mut count = 0;
        for (class, &leader) in self.leaders.iter().enumerate() {
            if leader < class {
                all.iter_mut().for_each(|each| each.0.push(each.0[leader]));
                continue;
            }
            let carriers = self.carriers(Class(class))?;
            let extend = |before: &Assignment, &carrier| {
                Assignment([&before.0[..], &[Elements { carrier, number: count }]].concat())
            };
            all =
                all.iter().flat_map(|each| carriers.iter().map(|one| extend(each, one))).collect();
            count += 1;
        }
        Ok(all)
    }
}

/// A carrier for each class.
pub struct Assignment(Vec<Elements>);

impl Assignment {
    pub fn of(&self, class: Class) -> Elements {
        self.0[class.0]
    }

    pub fn distinct(&self) -> Vec<Elements> {
        let mut all = self.0.clone();
        all.sort_by_key(|each| each.number);
        all.dedup();
        all
    }
}

/// The type of one class. All floats share one, since without rounding they are alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Elements {
    pub carrier: Carrier,
    number: usize,
}

impl Elements {
    pub fn name(self) -> String {
        match self.carrier {
            Carrier::Any | Carrier::Ring | Carrier::Chain => {
                let primes = "'".repeat(self.number / 4);
                format!("{}{primes}", ['α', 'β', 'γ', 'δ'][self.number % 4])
            }
            Carrier::Float => "R".into(),
            Carrier::Word | Carrier::Bool => format!("(Word {})", self.format()),
        }
    }

    /// The `Format` of a word.
    pub fn format(self) -> String {
        if self.carrier == Carrier::Bool {
            "Format.bool".into()
        } else {
            format!("F{}", self.number)
        }
    }

    pub fn binder(self) -> Option<String> {
        let name = self.name();
        Some(match self.carrier {
            Carrier::Any => format!("{{{name} : Type}}"),
            Carrier::Ring => format!("{{{name} : Type}} [CommRing {name}]"),
            Carrier::Chain => format!("{{{name} : Type}} [Chain {name}]"),
            Carrier::Float => "{R : Type} [Reals R]".into(),
            Carrier::Word => format!("{{{} : Format}}", self.format()),
            Carrier::Bool => return None,
        })
    }
}
