//! The corpus as the known laws leave it, level by level. Only there can another law gain.

use rustc_hash::{FxHashMap, FxHashSet};
use tensure_ir::op::{Layout, Region, Source};
use tensure_ir::{Builder, Op, Program, Result, Scalar, Sizes, Type, Value};
use tensure_laws::parts::{Family, SiteForm};
use tensure_laws::{Graph, Law, Library};
use tensure_search::{USUAL_TRIPS, estimate};

use crate::site::Site;
use crate::{Corpus, Rules};

/// The most distinct sites at which a law is tried.
const MOST_SITES: usize = 16;
/// A constant with more elements is left out of a site.
const MOST_COPIED: usize = 16;

/// A member of the corpus, or a program inside one of its regions.
pub(crate) struct Level {
    pub member: String,
    pub program: Program,
    /// The share of the member's time that one unit of time in this level is.
    pub weight: f64,
    /// For each value, the first results of the nodes that use it.
    users: Vec<Vec<Value>>,
    /// For each value, whether a result or a check needs it.
    is_kept: Vec<bool>,
    is_constant: Vec<bool>,
}

pub(crate) struct Terrain {
    pub levels: Vec<Level>,
}

impl Terrain {
    /// `step` is called once for each member.
    pub fn new(
        corpus: &Corpus,
        rules: &Rules,
        library: &Library,
        step: &mut dyn FnMut(),
    ) -> Result<Self> {
        let mut levels = vec![];
        for member in corpus.members() {
            let optimized = rules.optimize(&member.program, library, rules.policy(None))?;
            let mut pending = vec![(optimized.program, optimized.after.time.max(1.0).recip())];
            while let Some((program, weight)) = pending.pop() {
                for node in program.nodes() {
                    let Op::Region(region) = &node.op else { continue };
                    let trips = match region {
                        Region::Scan(scan) => scan.length.as_usize().map_or(1.0, |n| n as f64),
                        Region::While { .. } => USUAL_TRIPS,
                        Region::Switch(branches) => (branches.len() as f64).recip(),
                        Region::Checkpoint(_) | Region::Custom { .. } => 1.0,
                        // Its sizes are known only at run time.
                        Region::Bind { .. } => continue,
                    };
                    let inner = region.programs().into_iter();
                    pending.extend(inner.map(|inner| (inner.clone(), weight * trips)));
                }
                levels.push(Level::new(&member.name, program, weight));
            }
            step();
        }
        Ok(Self { levels })
    }

    /// The places where the left side of `law` matches, each with the terms around it. The
    /// dearest come first.
    pub fn sites(&self, law: &Law) -> Result<Vec<Site>> {
        let (mut sites, mut positions) = (Vec::<Site>::new(), FxHashMap::<_, usize>::default());
        for level in &self.levels {
            for root in level.roots().filter(|&root| law.starts_with(level.op(root))) {
                if law.matches(level, root).is_empty() {
                    continue;
                }
                let site = level.excerpt(root, &level.around(root, depth(law) + 1))?;
                match positions.get(&(site.program.clone(), site.constants.clone())) {
                    Some(&at) => sites[at].absorb(&site),
                    None => {
                        positions
                            .insert((site.program.clone(), site.constants.clone()), sites.len());
                        sites.push(site);
                    }
                }
            }
        }
        let worth = |site: Site| (site.weight * estimate(&site.program, &Sizes::new()).time, site);
        let mut sites: Vec<_> = sites.into_iter().map(worth).collect();
        sites.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(sites.into_iter().take(MOST_SITES).map(|(_, site)| site).collect())
    }
}

/// How many levels of ops the left side has.
fn depth(law: &Law) -> usize {
    let above =
        |site| std::iter::successors(Some(site), |&at: &usize| Some(law.sites[at].parent?.0));
    let ops = (0..law.sites.len()).filter(|&at| matches!(law.sites[at].form, SiteForm::Op { .. }));
    ops.map(|site| above(site).count()).max().unwrap_or(0)
}

impl Level {
    fn new(member: &str, program: Program, weight: f64) -> Self {
        let count = program.value_count();
        let (mut users, mut is_kept) = (vec![vec![]; count], vec![false; count]);
        let mut is_constant = vec![false; count];
        program.results().iter().for_each(|result| is_kept[result.index()] = true);
        for node in program.nodes() {
            for arg in &node.args {
                users[arg.index()].extend(node.results().next());
                is_kept[arg.index()] |= node.results().len() == 0;
            }
            let is_closed = !matches!(node.op, Op::Source(Source::Param(_)) | Op::Region(_))
                && node.args.iter().all(|arg| is_constant[arg.index()]);
            node.results().for_each(|result| is_constant[result.index()] = is_closed);
        }
        Self { member: member.into(), program, weight, users, is_kept, is_constant }
    }

    pub fn op(&self, value: Value) -> &Op {
        &self.program.producer(value).op
    }

    pub fn operands(&self, value: Value) -> &[Value] {
        &self.program.producer(value).args
    }

    pub fn is_constant(&self, value: Value) -> bool {
        self.is_constant[value.index()]
    }

    /// Whether anything but these `nodes` needs `value`.
    pub fn is_needed_outside(&self, value: Value, nodes: &[Value]) -> bool {
        self.is_kept[value.index()]
            || self.users[value.index()].iter().any(|user| !nodes.contains(user))
    }

    /// The values that a law could replace with some gain: work on constants is paid once.
    pub fn roots(&self) -> impl Iterator<Item = Value> {
        let named = self.program.nodes().iter().filter(|node| Family::of(&node.op).is_some());
        named.map(|node| node.result()).filter(|&value| !self.is_constant(value))
    }

    /// The number that fills `value`, if a pattern would see one.
    pub fn number(&self, mut value: Value) -> Option<Scalar> {
        while let Op::Layout(Layout::Broadcast { .. } | Layout::Reshape(_)) = self.op(value) {
            value = self.operands(value)[0];
        }
        let Op::Source(Source::Constant(literal)) = self.op(value) else { return None };
        literal.uniform().filter(|number| !number.to_f64().is_nan())
    }

    /// The nodes down to `depth` levels from `root`, and those that use it.
    fn around(&self, root: Value, depth: usize) -> Vec<Value> {
        let is_named = |value: &Value| Family::of(self.op(*value)).is_some();
        let mut nodes: FxHashSet<_> =
            self.users[root.index()].iter().copied().filter(is_named).collect();
        let mut layer = vec![root];
        for _ in 0..depth {
            layer.retain(|value| is_named(value) && nodes.insert(*value));
            layer = layer.iter().flat_map(|&value| self.operands(value)).copied().collect();
        }
        nodes.into_iter().collect()
    }

    /// A program of just these `nodes`, among which is `root`. What they use becomes its
    /// parameters, but for numbers and broadcasts, which decide what work costs.
    pub fn excerpt(&self, root: Value, nodes: &[Value]) -> Result<Site> {
        let (mut nodes, mut next) = (nodes.to_vec(), 0);
        while let Some(&value) = nodes.get(next) {
            for &arg in self.operands(value) {
                let is_free = match self.op(arg) {
                    Op::Source(Source::Constant(literal)) => {
                        literal.elements().len() <= MOST_COPIED
                    }
                    op => matches!(op, Op::Layout(Layout::Broadcast { .. })),
                };
                if (is_free || self.number(arg).is_some()) && !nodes.contains(&arg) {
                    nodes.push(arg);
                }
            }
            next += 1;
        }
        nodes.sort_unstable();

        let (mut builder, mut copies, mut constants) =
            (Builder::new(), FxHashMap::default(), vec![]);
        for &value in &nodes {
            let mut copy = |&arg: &Value| {
                *copies.entry(arg).or_insert_with(|| {
                    constants.push(self.is_constant(arg));
                    builder.params([self.program.ty(arg).clone()])[0]
                })
            };
            let args: Vec<_> = self.operands(value).iter().map(&mut copy).collect();
            let copy = match self.number(value) {
                Some(number) if args.is_empty() && self.program.ty(value).rank() > 0 => {
                    builder.fill(number, &self.program.ty(value).shape)?
                }
                _ => builder.apply(self.op(value).clone(), &args)?,
            };
            copies.insert(value, copy);
        }
        let leaves = |value: &Value| {
            let is_used = self.users[value.index()].iter().any(|user| !nodes.contains(user));
            let is_repeat = matches!(self.op(*value), Op::Layout(Layout::Broadcast { .. }));
            self.is_kept[value.index()] || is_used && !is_repeat && !self.is_constant(*value)
        };
        let others = nodes.iter().filter(|&value| *value != root && leaves(value));
        let results: Vec<_> =
            [&root].into_iter().chain(others).map(|value| copies[value]).collect();
        Ok(Site {
            member: self.member.clone(),
            program: builder.finish(&results),
            constants,
            is_result: leaves(&root)
                || self.users[root.index()].iter().all(|user| !nodes.contains(user)),
            count: 1,
            weight: self.weight,
        })
    }
}

impl Graph for Level {
    type Id = Value;

    fn ty(&self, id: Value) -> &Type {
        self.program.ty(id)
    }

    fn nodes(&self, id: Value, visit: &mut dyn FnMut(&Op, &[Value])) {
        visit(self.op(id), self.operands(id));
    }
}
