//! One law as egglog rules: one for each choice of its op variables, order of commuting operands
//! and way to meet its guard.
//!
//! A law infers the attributes of its right side from which axes are the same. A rule cannot, so it
//! may only copy those of the left side. That is right where each operand lies in the *frame* that
//! its op had on the left: sites share a frame if no op between them changes the axes.

use tensure_ir::DType;
use tensure_ir::op::Elementwise;
use tensure_laws::Law;
use tensure_laws::parts::{Family, Guard, Site, SiteForm, Template};

use super::{Tables, along_axes, constructor};

type Result<T> = std::result::Result<T, &'static str>;

const MOST_RULES: usize = 4_096;
const TOO_MANY: &str = "it would take more than 4,096 rules";
const INFERRED: &str = "its right side infers new axes or attributes";

/// The query and the action of each rule.
pub(super) fn of(law: &Law, tables: &mut Tables) -> Result<Vec<String>> {
    // For each site: its family, and whether its operands are exchanged.
    let mut choices: Vec<Vec<(Option<Family>, bool)>> = vec![vec![]];
    for site in &law.sites {
        let options = |earlier: &[(Option<Family>, bool)]| -> Vec<_> {
            let SiteForm::Op { families, .. } = &site.form else { return vec![(None, false)] };
            let is_open = |f: &&Family| site.repeats.is_none_or(|at| earlier[at].0 == Some(**f));
            let orders = |&family: &Family| {
                [false, true]
                    .into_iter()
                    .take(1 + usize::from(family.commutes()))
                    .map(move |o| (Some(family), o))
            };
            families.iter().filter(is_open).flat_map(orders).collect()
        };
        let extend = |earlier: &Vec<_>| -> Vec<Vec<_>> {
            options(earlier).into_iter().map(|option| [earlier, &[option][..]].concat()).collect()
        };
        choices = limited(choices.iter().flat_map(extend))?;
    }
    let mut rules = vec![];
    for choice in &choices {
        let translation = Translation { sites: &law.sites, choice, frames: vec![], tables };
        rules = limited(rules.into_iter().chain(translation.rules(law)?))?;
    }
    // Exchanging equal operands gives the same rule, and egglog refuses to have one twice.
    let mut seen = rustc_hash::FxHashSet::default();
    rules.retain(|rule| seen.insert(rule.clone()));
    Ok(rules)
}

fn limited<T>(items: impl Iterator<Item = T>) -> Result<Vec<T>> {
    let items: Vec<_> = items.take(MOST_RULES + 1).collect();
    if items.len() > MOST_RULES { Err(TOO_MANY) } else { Ok(items) }
}

/// Each way to take one item from each list.
fn combinations<T: Clone>(lists: &[Vec<T>]) -> Result<Vec<Vec<T>>> {
    lists.iter().try_fold(vec![vec![]], |done, list| {
        let extend = |start: Vec<T>| {
            list.iter().map(move |item| [&start, std::slice::from_ref(item)].concat())
        };
        limited(done.into_iter().flat_map(extend))
    })
}

/// The site `k` binds the term `tk`, its dtype `dk`, its shape `sk` and its attributes `ak`.
struct Translation<'a> {
    sites: &'a [Site],
    choice: &'a [(Option<Family>, bool)],
    /// The frame of each site, as the first site that is in it.
    frames: Vec<usize>,
    tables: &'a mut Tables,
}

/// A part of a right side, for the case that `conditions` hold.
#[derive(Clone)]
struct Made {
    conditions: Vec<String>,
    term: String,
    dtype: String,
    frame: usize,
}

impl Translation<'_> {
    fn rules(mut self, law: &Law) -> Result<Vec<String>> {
        let query = self.query()?;
        let guards = self.guard(&law.guard)?;
        let rights = match &law.right {
            Template::Number(number) => vec![self.number(*number, "d0", 0)],
            right => self.make(right)?,
        };
        let mut rules = vec![];
        for right in rights {
            let Made { mut conditions, term, dtype, .. } = self.in_root_frame(right)?;
            conditions.extend(equal(&dtype, "d0"));
            for guard in &guards {
                let query = [&query[..], guard, &conditions].concat().join(" ");
                rules.push(format!("({query}) ((union t0 {term}))"));
            }
        }
        Ok(rules)
    }

    fn first(&self, site: usize) -> usize {
        self.sites[site].repeats.unwrap_or(site)
    }

    fn term(&self, site: usize) -> String {
        format!("t{}", if self.choice[site].0.is_some() { site } else { self.first(site) })
    }

    /// Matches the left side, and finds the frames.
    fn query(&mut self) -> Result<Vec<String>> {
        let mut query = vec![];
        for (at, site) in self.sites.iter().enumerate() {
            self.frames.push(match site.parent {
                None => 0,
                Some((up, _)) if self.choice[up].0.is_some_and(keeps_axes) => self.frames[up],
                // An op's operand is the next site.
                Some((up, _)) if self.first(up) != up => self.frames[self.first(up) + 1],
                Some(_) => at,
            });
            let (term, first, frame) = (self.term(at), self.first(at), self.frames[at]);
            let is_plain = matches!(self.choice[at].0, Some(Family::Scalar(_) | Family::Cast));
            if self.frames[first] != frame && !is_plain {
                return Err("it identifies the axes of different terms");
            }
            match (&site.form, self.choice[at]) {
                (SiteForm::Op { operands, .. }, (Some(family), is_exchanged)) => {
                    let mut fields: Vec<_> = operands.iter().map(|&x| self.term(x)).collect();
                    fields.rotate_left(is_exchanged.into());
                    match family {
                        Family::Scalar(_) => {}
                        Family::Cast => fields.insert(0, format!("a{first}")),
                        _ if along_axes().any(|known| known == family) => {
                            fields.insert(0, format!("a{first} s{frame}"));
                        }
                        _ => {
                            return Err(
                                "it matches up the axes of a contraction or a concatenation",
                            );
                        }
                    }
                    query.push(format!(
                        "(= {term} ({} {}))",
                        constructor(family),
                        fields.join(" ")
                    ));
                }
                (&SiteForm::Number(number), _) => {
                    query.push(format!("(= {term} (Full n{at} d{at} s{frame}))"));
                    query.push(self.tables.number(number, &format!("d{at}"), &format!("n{at}")));
                    continue;
                }
                _ => {}
            }
            query.push(format!("(= d{at} (dtype {term}))"));
            // Two uses of one op variable share a frame only if their operands have one shape.
            if site.parent.is_none_or(|(up, _)| self.frames[up] != frame) {
                query.push(format!("(= s{frame} (shape {term}))"));
            }
        }
        Ok(query)
    }

    /// The guard, as alternatives that are each a list of conditions.
    fn guard(&mut self, guard: &Guard) -> Result<Vec<Vec<String>>> {
        let mut each = |guards: &[Guard]| -> Result<Vec<_>> {
            guards.iter().map(|guard| self.guard(guard)).collect()
        };
        let condition = match guard {
            Guard::All(guards) => {
                return Ok(combinations(&each(guards)?)?.iter().map(|all| all.concat()).collect());
            }
            Guard::Any(guards) => return limited(each(guards)?.into_iter().flatten()),
            Guard::Is(subject, dtypes) => {
                self.tables.among(&format!("d{}", subject.site()), |dtype| dtypes.contains(&dtype))
            }
            Guard::Holds(a, b) => Some(format!("(holds d{} d{})", a.site(), b.site())),
            Guard::Fits(subject) if self.frames[subject.site()] == 0 => {
                equal(&format!("d{}", subject.site()), "d0")
            }
            Guard::Fits(_) | Guard::Within(..) | Guard::Apart(..) | Guard::Compare(..) => {
                return Err("its guard compares axes or sizes");
            }
        };
        Ok(vec![condition.into_iter().collect()])
    }

    fn number(&mut self, number: f64, dtype: &str, frame: usize) -> Made {
        let word = format!("n{:x}{}", number.to_bits(), dtype.replace('"', ""));
        Made {
            conditions: vec![self.tables.number(number, dtype, &word)],
            term: format!("(Full {word} {dtype} s{frame})"),
            dtype: dtype.into(),
            frame,
        }
    }

    fn make(&mut self, template: &Template) -> Result<Vec<Made>> {
        match template {
            &Template::Term(site) => {
                let (term, frame) = (self.term(site), self.frames[site]);
                Ok(vec![Made { conditions: vec![], term, dtype: format!("d{site}"), frame }])
            }
            Template::Scalar(op, operands) => self.elementwise(*op, operands),
            Template::Shaped(operand) => self.shaped(operand),
            Template::Again { site, operands, start: None, step: None } => {
                match (self.choice[*site].0, &operands[..]) {
                    (Some(Family::Scalar(op)), _) => self.elementwise(op, operands),
                    (Some(Family::Cast), [x]) => {
                        let to = format!("d{site}");
                        let cases = self.make(x)?.into_iter().flat_map(|x| {
                            let cast = format!("(Cast {to} {})", x.term);
                            unless_idle(
                                Made { dtype: to.clone(), ..x.clone() },
                                cast,
                                &x.dtype,
                                &to,
                            )
                        });
                        limited(cases)
                    }
                    (Some(Family::Broadcast | Family::Transpose), [x]) => self.make(x),
                    (Some(Family::Reshape | Family::Windows | Family::Overlap), _) => Err(INFERRED),
                    (_, [x]) => self.make(x)?.into_iter().map(|x| self.again(*site, x)).collect(),
                    _ => Err(INFERRED),
                }
            }
            Template::Number(_) | Template::Size(_) => Err("its right side computes a number"),
            Template::Contract(_) | Template::Reduce(..) | Template::Again { .. } => Err(INFERRED),
        }
    }

    fn elementwise(&mut self, op: Elementwise, operands: &[Template]) -> Result<Vec<Made>> {
        let mut made = vec![];
        for operand in operands {
            made.push(match operand {
                Template::Number(_) => vec![None],
                _ => self.make(operand)?.into_iter().map(Some).collect(),
            });
        }
        let mut cases = vec![];
        for case in combinations(&made)? {
            let is_condition = |at| op == Elementwise::Select && at == 0;
            let values = case.iter().skip(is_condition(0).into()).flatten();
            let frame =
                case.iter().flatten().next().ok_or("its right side computes a number")?.frame;
            let dtype = values.map(|x| x.dtype.clone()).next().unwrap_or_else(|| "d0".into());
            let mut conditions =
                Vec::from_iter(self.tables.among(&dtype, |d| op.result(d).is_some()));
            let mut terms = vec![constructor(Family::Scalar(op))];
            for (at, (x, operand)) in case.into_iter().zip(operands).enumerate() {
                let dtype = if is_condition(at) { BOOL } else { &dtype };
                let x = match (x, operand) {
                    (None, &Template::Number(number)) => self.number(number, dtype, frame),
                    (x, _) => x.filter(|x| x.frame == frame).ok_or(INFERRED)?,
                };
                conditions.extend(x.conditions.into_iter().chain(equal(&x.dtype, dtype)));
                terms.push(x.term);
            }
            let dtype = if matches!(op, Elementwise::Compare(_)) { BOOL.into() } else { dtype };
            cases.push(Made { conditions, term: format!("({})", terms.join(" ")), dtype, frame });
        }
        Ok(cases)
    }

    /// Only reshapes are known to keep the number of elements.
    fn shaped(&mut self, operand: &Template) -> Result<Vec<Made>> {
        let is_reshape = |choice: &(_, _)| matches!(choice.0, None | Some(Family::Reshape));
        if !matches!(operand, Template::Term(_)) || !self.choice.iter().all(is_reshape) {
            return Err(INFERRED);
        }
        let cases = self.make(operand)?.into_iter().flat_map(|x| {
            let (reshape, shape) =
                (format!("(Reshape \"\" s0 {})", x.term), format!("s{}", x.frame));
            unless_idle(Made { frame: 0, ..x }, reshape, &shape, "s0")
        });
        Ok(cases.collect())
    }

    /// The op at `site`, with its attributes, on `x`.
    fn again(&mut self, site: usize, mut x: Made) -> Result<Made> {
        let family =
            self.choice[site].0.filter(|_| x.frame == self.frames[site + 1]).ok_or(INFERRED)?;
        let admits = |dtype| match family {
            Family::Reduce(monoid) | Family::Cumulative(monoid) => monoid.binary().admits(dtype),
            Family::Hartley => matches!(dtype, DType::F32 | DType::F64),
            _ => true,
        };
        x.conditions.extend(self.tables.among(&x.dtype, admits));
        let (first, frame) = (self.first(site), self.frames[site]);
        let term = format!("({} a{first} s{frame} {})", constructor(family), x.term);
        Ok(Made { term, frame, ..x })
    }

    /// A law transposes or broadcasts its right side as the left side's result needs.
    fn in_root_frame(&mut self, right: Made) -> Result<Made> {
        let Some((up, _)) = self.sites[right.frame].parent else { return Ok(right) };
        match self.choice[up].0 {
            Some(Family::Broadcast | Family::Transpose) if self.frames[up] == 0 => {
                self.again(up, right)
            }
            _ => Err(INFERRED),
        }
    }
}

const BOOL: &str = "\"bool\"";

fn keeps_axes(family: Family) -> bool {
    use Family::*;
    matches!(family, Scalar(_) | Cast | Cumulative(_) | Hartley | Reverse)
}

fn equal(a: &str, b: &str) -> Option<String> {
    (a != b).then(|| format!("(= {a} {b})"))
}

/// `x` where `from` is `to`, and `applied` elsewhere: the IR has no op that changes nothing.
fn unless_idle(x: Made, applied: String, from: &str, to: &str) -> [Made; 2] {
    let case = |term, relation| {
        let conditions = [&x.conditions[..], &[format!("({relation} {from} {to})")]].concat();
        Made { conditions, term, ..x.clone() }
    };
    [case(x.term.clone(), "="), case(applied, "!=")]
}
