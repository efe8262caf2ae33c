//! Regroups networks of contractions: the best order for a chain, sums taken early, and constant
//! weights and scales multiplied together ahead of the call.
//!
//! The new term is constructed, not searched for, and one step of the `contraction-order` schema
//! proves it equal to the old.

mod construct;
mod gather;
mod order;

use tensure_ir::{Result, Value};
use tensure_laws::Arguments;
use tensure_laws::schema::network::NAME;

use self::gather::{Network, Reach, Sharing, Survey, gather};
use self::order::Plan;
use crate::scope::Scope;

/// The most factors of one network. A longer chain is regrouped in pieces, over several turns.
const MOST_FACTORS: usize = 32;
/// The same for a network that looks through all shared terms, as each of their users may.
const MOST_FACTORS_IF_SHARED: usize = 10;

/// Regroups every network that gains by it. Tells whether another turn may gain more.
pub(crate) fn reorder(scope: &mut Scope) -> Result<bool> {
    let live = scope.live();
    let survey = Survey::new(scope, &live);
    let bold = choose(scope, &survey, &live, Sharing::Speculate);
    let is_unfinished = bold.iter().any(|(network, _)| network.is_truncated);
    // If some user of a shared term keeps it, the others were wrong to count on its going.
    let is_speculative = bold.iter().any(|(network, _)| network.is_speculative);
    let cautious = is_speculative.then(|| choose(scope, &survey, &live, Sharing::Repeat));

    let mut offers = vec![];
    for choices in cautious.into_iter().chain([bold]) {
        let proved = choices.iter().map(|(network, plan)| prove(scope, network, plan));
        let replacements = proved.collect::<Result<Vec<_>>>()?;
        offers.push(scope.substitute(&replacements)?);
    }
    let taken = offers.into_iter().filter(|roots| scope.offer(roots.clone())).count();
    Ok(taken > 0 && (is_unfinished || is_speculative))
}

/// Works back from the roots, so that each network is as large as it can be.
fn choose(
    scope: &Scope,
    survey: &Survey,
    live: &[Value],
    sharing: Sharing,
) -> Vec<(Network, Plan)> {
    let mut needed = vec![false; survey.holds_product.len()];
    scope.roots().iter().for_each(|root| needed[root.index()] = true);
    let mut choices = vec![];
    for &term in live.iter().rev() {
        let node = scope.terms().producer(term);
        if !node.results().any(|result| needed[result.index()]) {
            continue;
        }
        let is_root = survey.holds_product[term.index()] && !scope.is_constant(term);
        let within = |factors, shared_depth| {
            gather(scope, survey, term, Reach { sharing, factors, shared_depth })
        };
        let own = is_root.then(|| within(MOST_FACTORS, 0));
        let Some(own) = own.flatten() else {
            node.args.iter().for_each(|arg| needed[arg.index()] = true);
            continue;
        };
        let mut factors: Vec<_> = own.factors.iter().map(|factor| factor.term).collect();
        // If all that is shared does not fit, one layer of it is peeled off in each turn.
        let wider = own.meets_shared.then(|| {
            let whole = within(MOST_FACTORS_IF_SHARED, usize::MAX);
            whole.filter(|whole| !whole.is_truncated).or_else(|| within(MOST_FACTORS, 1))
        });
        let options = wider.flatten().into_iter().chain([own]);
        let options = options.filter_map(|network| Some((better_plan(scope, &network)?, network)));
        let gain = |(plan, network): &(Plan, Network)| network.price.time - plan.whole.price.time;
        if let Some((plan, network)) = options.max_by(|a, b| gain(a).total_cmp(&gain(b))) {
            factors = network.factors.iter().map(|factor| factor.term).collect();
            choices.push((network, plan));
        }
        factors.iter().for_each(|factor| needed[factor.index()] = true);
    }
    choices
}

fn better_plan(scope: &Scope, network: &Network) -> Option<Plan> {
    // Without a sum, the network is scalar arithmetic, which stays as the user wrote it.
    if network.dims.len() == network.result_labels().count_ones() as usize {
        return None;
    }
    let plan = order::plan(scope, network)?;
    let (new, old) = (plan.whole.price, network.price);
    (if plan.whole.scales { new.is_well_below(old) } else { new.improves_on(old) }).then_some(plan)
}

fn prove(scope: &mut Scope, network: &Network, plan: &Plan) -> Result<(Value, Value)> {
    scope.locate_at(network.root);
    let new = construct::construct(scope.proof.terms_mut(), network, plan)?;
    let integers = [&network.script[..], &new.script].concat();
    scope.proof.schema(NAME, Arguments { terms: vec![network.root, new.term], integers })?;
    Ok((network.root, new.term))
}
