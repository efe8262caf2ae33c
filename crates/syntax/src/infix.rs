//! Specs and requirements in Python's notation: `f32[b, 2*n] > 0` and `n % 4 == 0`.
//!
//! It reads all that a [`Spec`], a [`Dim`] or a [`Condition`] displays.

use tensure_ir::op::Compare;
use tensure_ir::{Bound, Condition, DType, Dim, Error, Limit, Result, Spec, Type, ensure, error};

use crate::sizes::{MAX_CONDITION_DEPTH, dtypes, named_bound, relation};

/// Reads a type with an optional refinement, such as `i64[k] >= 0 and < n` or `f64[n] finite`.
pub fn parse_spec(text: &str) -> Result<Spec> {
    let spec = Parser::read(text, Parser::spec)?;
    spec.ty.within_limits("the spec has")?;
    Ok(spec)
}

/// Reads a condition on sizes, such as `n % 4 == 0 and 2 <= m <= n`.
pub fn parse_condition(text: &str) -> Result<Condition> {
    Parser::read(text, Parser::condition)
}

struct Parser<'s> {
    text: &'s str,
    rest: &'s str,
    depth: usize,
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '.'
}

impl<'s> Parser<'s> {
    fn read<T>(text: &'s str, rule: fn(&mut Self) -> Result<T>) -> Result<T> {
        let mut parser = Self { text, rest: text.trim_start(), depth: 0 };
        let result = rule(&mut parser)?;
        if parser.rest.is_empty() { Ok(result) } else { Err(parser.expected("the end")) }
    }

    /// The next token, which is empty at the end.
    fn peek(&self) -> &'s str {
        let word = self.rest.find(|c| !is_word(c)).unwrap_or(self.rest.len());
        let is_pair =
            ["==", "!=", "<=", ">=", "//", "**"].iter().any(|op| self.rest.starts_with(op));
        let first = self.rest.chars().next().map_or(0, char::len_utf8);
        &self.rest[..if is_pair { 2 } else { word.max(first) }]
    }

    fn skip(&mut self, bytes: usize) {
        self.rest = self.rest[bytes..].trim_start();
    }

    /// Takes the next token if `meaning` gives it one.
    fn take<T>(&mut self, meaning: impl FnOnce(&'s str) -> Option<T>) -> Option<T> {
        let token = self.peek();
        meaning(token).inspect(|_| self.skip(token.len()))
    }

    fn eat(&mut self, token: &str) -> bool {
        self.take(|next| (next == token).then_some(())).is_some()
    }

    fn demand(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn expected(&self, wanted: &str) -> Error {
        let column = self.text[..self.text.len() - self.rest.len()].chars().count() + 1;
        let found =
            if self.rest.is_empty() { "the end".into() } else { format!("`{}`", self.peek()) };
        let text: String = self.text.chars().take(200).collect();
        error!(Syntax, "expected {wanted} at column {column} of {text:?}, but found {found}")
    }

    fn nested<T>(&mut self, rule: fn(&mut Self) -> Result<T>) -> Result<T> {
        ensure!(
            self.depth < MAX_CONDITION_DEPTH,
            Limit,
            "it nests past {MAX_CONDITION_DEPTH} levels"
        );
        self.depth += 1;
        rule(self).inspect(|_| self.depth -= 1)
    }

    fn spec(&mut self) -> Result<Spec> {
        let dtype = self.take(DType::from_name);
        let dtype = dtype.ok_or_else(|| self.expected("a dtype").with_help(dtypes()))?;
        let mut spec = Spec::from(Type::scalar(dtype));
        if self.eat("[") {
            while !self.eat("]") {
                let size = self.size()?;
                ensure!(
                    !(-&size).at_least(1),
                    Syntax,
                    "size {size} in {:?} is negative",
                    self.text
                );
                spec.ty.shape.push(size);
                if self.peek() != "]" && !self.eat(",") {
                    return Err(self.expected("`,` or `]`"));
                }
            }
        }
        while !self.rest.is_empty() {
            self.take(|token| matches!(token, "and" | "," | "&").then_some(()));
            spec.refinement.push(self.bound()?);
        }
        Ok(spec)
    }

    fn bound(&mut self) -> Result<Bound> {
        if let Some(bound) = self.take(named_bound) {
            return Ok(bound);
        }
        let relation = self.take(relation);
        let relation =
            relation.ok_or_else(|| self.expected("a comparison, `finite` or `nonzero`"))?;
        let length = self.rest.find(|c| !is_word(c) && c != '-' && c != '+');
        let number = &self.rest[..length.unwrap_or(self.rest.len())];
        let limit = match number.parse::<f64>() {
            Ok(value) if number.parse::<i64>().is_err() => {
                self.skip(number.len());
                Limit::Real(value)
            }
            _ => Limit::Size(self.size()?),
        };
        Ok(Bound::Compare(relation, limit))
    }

    /// One or more of `rule`, with `word` between them.
    fn series(
        &mut self,
        word: &str,
        rule: fn(&mut Self) -> Result<Condition>,
        join: fn(Vec<Condition>) -> Condition,
    ) -> Result<Condition> {
        let mut parts = vec![rule(self)?];
        while self.eat(word) {
            parts.push(rule(self)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { join(parts) })
    }

    fn condition(&mut self) -> Result<Condition> {
        self.series(
            "or",
            |parser| parser.series("and", Self::claim, Condition::All),
            Condition::Any,
        )
    }

    fn claim(&mut self) -> Result<Condition> {
        if self.eat("not") {
            return Ok(self.nested(Self::claim)?.negated());
        }
        if self.opens_condition() && self.eat("(") {
            let inner = self.nested(Self::condition)?;
            return self.demand(")").map(|()| inner);
        }
        let (mut left, mut links) = (self.size()?, vec![]);
        while let Some(relation) = self.take(relation) {
            let right = self.size()?;
            links.push(Condition::Compare(
                relation,
                std::mem::replace(&mut left, right.clone()),
                right,
            ));
        }
        match links.len() {
            0 => Err(self.expected(&format!("a comparison such as `{}`", Compare::Eq.operator()))),
            1 => Ok(links.remove(0)),
            _ => Ok(Condition::All(links)),
        }
    }

    /// Whether a parenthesis comes next that holds a comparison, which no size does.
    fn opens_condition(&self) -> bool {
        let mut open = 0;
        let mut inside = self.rest.chars().take_while(|&c| {
            open += i64::from(c == '(') - i64::from(c == ')');
            open > 0
        });
        inside.any(|c| matches!(c, '<' | '>' | '='))
    }

    fn size(&mut self) -> Result<Dim> {
        let mut sum = self.product()?;
        while let Some(sign) =
            self.take(|token| [("+", 1), ("-", -1)].into_iter().find(|s| s.0 == token))
        {
            sum = sum + self.product()? * sign.1;
        }
        ensure!(!sum.overflowed(), Limit, "a size is too large or too intricate");
        Ok(sum)
    }

    fn product(&mut self) -> Result<Dim> {
        let mut left = self.factor()?;
        while let Some(op) = self.take(|token| matches!(token, "*" | "//" | "%").then_some(token)) {
            let right = self.factor()?;
            ensure!(
                op == "*" || right != Dim::ZERO,
                InvalidArgument,
                "{:?} divides by zero",
                self.text
            );
            left = match op {
                "*" => left * right,
                "//" => left.floor_div(&right),
                _ => left.modulo(&right),
            };
        }
        if self.peek() == "/" {
            return Err(self
                .expected("an operator")
                .with_help("sizes are whole: divide with `//`"));
        }
        Ok(left)
    }

    fn factor(&mut self) -> Result<Dim> {
        if self.eat("-") {
            return Ok(-&self.nested(Self::factor)?);
        }
        let base = self.primary()?;
        if !self.eat("**") {
            return Ok(base);
        }
        let power = self.take(|token| token.parse::<u8>().ok());
        let power = power.ok_or_else(|| self.expected("a small whole power"))?;
        Ok(Dim::product(std::iter::repeat_n(&base, power.into())))
    }

    fn primary(&mut self) -> Result<Dim> {
        if self.eat("(") {
            let inner = self.nested(Self::size)?;
            return self.demand(")").map(|()| inner);
        }
        let is_digits =
            |token: &&str| !token.is_empty() && token.bytes().all(|b| b.is_ascii_digit());
        if let Some(digits) = self.take(|token| Some(token).filter(is_digits)) {
            let value = digits.parse::<i64>().map(Dim::from);
            return value.map_err(|_| error!(Limit, "a size is past the limit of 64 bits"));
        }
        let is_name = |token: &&str| {
            token.starts_with(|c: char| c.is_alphabetic() || c == '_')
                && !matches!(*token, "and" | "or" | "not")
        };
        let name = self
            .take(|token| Some(token).filter(is_name))
            .ok_or_else(|| self.expected("a size"))?;
        let function = match name {
            "max" => Dim::greater,
            "min" => Dim::lesser,
            "trunc_div" => Dim::trunc_div,
            _ => return Ok(Dim::symbol(name)),
        };
        self.demand("(")?;
        let a = self.nested(Self::size)?;
        self.demand(",")?;
        let b = self.nested(Self::size)?;
        self.demand(")").map(|()| function(&a, &b))
    }
}
