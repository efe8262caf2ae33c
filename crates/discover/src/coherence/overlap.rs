//! Unifies the left side of one law with a part of another's. The result is the most general
//! pattern that both could rewrite; whether their guards agree is left to its instances.

use tensure_laws::Law;
use tensure_laws::parts::{Family, Site, SiteForm};

/// A pattern that the outer law matches as a whole, and the inner law at the site `inner`.
pub(super) struct Overlap {
    pub sites: Vec<Site>,
    pub inner: usize,
}

/// The most unifiers of one site. Each commutative op doubles their number.
const MOST_UNIFIERS: usize = 16;

/// Each way to lay the left side of `inner` over the op at the site `at` of `outer`.
pub(super) fn overlaps(outer: &Law, at: usize, inner: &Law) -> Vec<Overlap> {
    if !matches!(outer.sites[at].form, SiteForm::Op { .. }) {
        return vec![];
    }
    let mut start = Unifier::default();
    start.add(&outer.sites);
    let root = start.add(&inner.sites);
    let (mut open, mut found) = (vec![(start, vec![(at, root)])], vec![]);
    while let Some((mut unifier, mut equations)) =
        open.pop().filter(|_| found.len() < MOST_UNIFIERS)
    {
        let Some((a, b)) = equations.pop() else {
            found.extend(unifier.pattern(at));
            continue;
        };
        for more in unifier.merge(a, b) {
            open.push((unifier.clone(), [&equations[..], &more].concat()));
        }
    }
    found
}

#[derive(Clone, Default)]
struct Unifier {
    nodes: Vec<Node>,
}

#[derive(Clone)]
struct Node {
    form: SiteForm,
    /// The node that this one was unified with, and that stands for it.
    link: Option<usize>,
    /// The same for all the nodes of one op variable.
    op: usize,
}

impl Unifier {
    /// Gives the node of the root.
    fn add(&mut self, sites: &[Site]) -> usize {
        let root = self.nodes.len();
        for (at, site) in sites.iter().enumerate() {
            let (mut form, first) = (site.form.clone(), site.repeats.map(|first| root + first));
            if let SiteForm::Op { operands, .. } = &mut form {
                operands.iter_mut().for_each(|operand| *operand += root);
            }
            let link = first.filter(|_| matches!(form, SiteForm::Term));
            self.nodes.push(Node { form, link, op: first.unwrap_or(root + at) });
        }
        root
    }

    fn find(&self, mut node: usize) -> usize {
        while let Some(next) = self.nodes[node].link {
            node = next;
        }
        node
    }

    /// Makes two nodes one, and gives each set of equations between operands that would complete
    /// that. There is none if they clash.
    fn merge(&mut self, a: usize, b: usize) -> Vec<Vec<(usize, usize)>> {
        let (a, b) = (self.find(a), self.find(b));
        if a == b {
            return vec![vec![]];
        }
        if let Some(equations) = self.cover(a, b).or_else(|| self.cover(b, a)) {
            return vec![equations];
        }
        let (
            SiteForm::Op { families, operands },
            SiteForm::Op { families: others, operands: theirs },
        ) = (self.nodes[a].form.clone(), self.nodes[b].form.clone())
        else {
            return vec![];
        };
        let families: Vec<_> = families.into_iter().filter(|each| others.contains(each)).collect();
        if families.is_empty() || operands.len() != theirs.len() {
            return vec![];
        }
        let mut ways = vec![operands.iter().copied().zip(theirs.iter().copied()).collect()];
        if families.iter().any(|family| family.commutes()) {
            ways.push(vec![(operands[0], theirs[1]), (operands[1], theirs[0])]);
        }
        let (kept, gone) = (self.nodes[a].op, self.nodes[b].op);
        self.nodes.iter_mut().filter(|node| node.op == gone).for_each(|node| node.op = kept);
        self.nodes[a].form = SiteForm::Op { families, operands };
        self.nodes[b].link = Some(a);
        ways
    }

    /// Lets `special` stand for `general`, if the matcher would find `general` in it although it
    /// is no instance of the same op. It gives the equations that remain.
    fn cover(&mut self, general: usize, special: usize) -> Option<Vec<(usize, usize)>> {
        use SiteForm::{Number, Op, Term};
        let mut equations = vec![];
        match (self.nodes[general].form.clone(), self.nodes[special].form.clone()) {
            (Term, _) => {}
            (Number(a), Number(b)) if a == b => {}
            (Op { families, .. }, Number(_)) if families.contains(&Family::Broadcast) => {}
            (Op { families, .. }, Op { families: theirs, operands })
                if families == [Family::Piece] && theirs.contains(&Family::Concat) =>
            {
                self.nodes[special].form = Op { families: vec![Family::Concat], operands };
            }
            // An inner product matches through a transpose.
            (Op { families, .. }, Op { families: theirs, operands })
                if families == [Family::Contract] && theirs == [Family::Transpose] =>
            {
                self.nodes.push(self.nodes[general].clone());
                equations.push((operands[0], self.nodes.len() - 1));
            }
            _ => return None,
        }
        self.nodes[general].link = Some(special);
        Some(equations)
    }

    /// `None` if a node would contain itself.
    fn pattern(&self, inner: usize) -> Option<Overlap> {
        let mut writer = Writer { unifier: self, sites: vec![], nodes: vec![], open: vec![] };
        writer.site(0, None)?;
        let inner = writer.nodes.iter().position(|&node| node == self.find(inner))?;
        Some(Overlap { sites: writer.sites, inner })
    }
}

struct Writer<'a> {
    unifier: &'a Unifier,
    sites: Vec<Site>,
    /// The node of each site.
    nodes: Vec<usize>,
    /// The nodes whose operands are being written.
    open: Vec<usize>,
}

impl Writer<'_> {
    /// A node that occurs again, even an op, is written as a repeated variable.
    fn site(&mut self, node: usize, parent: Option<(usize, usize)>) -> Option<usize> {
        let (all, node, here) = (&self.unifier.nodes, self.unifier.find(node), self.sites.len());
        if self.open.contains(&node) {
            return None;
        }
        let again = self.nodes.iter().position(|&earlier| earlier == node);
        let same_op = self.nodes.iter().position(|&earlier| all[earlier].op == all[node].op);
        let form = if again.is_some() { SiteForm::Term } else { all[node].form.clone() };
        let repeats = again.or(same_op.filter(|_| matches!(form, SiteForm::Op { .. })));
        self.sites.push(Site { form: form.clone(), name: format!("x{here}"), repeats, parent });
        self.nodes.push(node);
        if let SiteForm::Op { families, operands } = form {
            self.open.push(node);
            let operands = operands.iter().enumerate();
            let operands = operands.map(|(slot, &operand)| self.site(operand, Some((here, slot))));
            self.sites[here].form =
                SiteForm::Op { families, operands: operands.collect::<Option<_>>()? };
            self.open.pop();
        }
        Some(here)
    }
}
