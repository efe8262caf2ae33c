//! `laws coherence`: the measurement as text or JSON, and as edits to law files.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use serde_json::{Value as Json, json};
use tensure_discover::coherence::{self, Coherence, Pair, Reach, Standing};
use tensure_discover::derive::Replay;
use tensure_driver::file::{self, Draft};
use tensure_ir::Result;
use tensure_laws::{Kind, Library};
use tensure_syntax::print as text_of;

use crate::show::{print, table};

/// Under each mediator, the text names so many of its pairs.
const MOST_NAMED: usize = 3;

pub(crate) fn report(library: &Library, only: &[String], as_json: bool) -> Result<()> {
    let measured = coherence::measure(library, only)?;
    if !as_json {
        return print(|out| text(out, &measured));
    }
    let laws = measured.laws.iter().map(|(own, reach)| law(own, *reach, &measured, library));
    let report = json!({
        "version": 1,
        "laws": laws.collect::<Result<Vec<_>>>()?,
        "pairs": measured.pairs.iter().map(pair).collect::<Result<Vec<_>>>()?,
    });
    print(|out| writeln!(out, "{report:#}"))
}

/// No file is replaced unless all of them, with their new kinds, still load.
pub(crate) fn record(known: &Library, paths: &[PathBuf]) -> Result<()> {
    let name = |path: &PathBuf| path.display().to_string();
    let load = |texts: &[String]| {
        let add =
            |library: Library, (text, path): (&String, _)| library.extended(text, &name(path));
        texts.iter().zip(paths).try_fold(known.clone(), add)
    };
    // Its line ends and its mark are kept, so it is not decoded as other text is.
    let read = |path: &PathBuf| {
        String::from_utf8(file::read(path)?).map_err(|_| file::damaged(path, "it is not UTF-8"))
    };
    let old = paths.iter().map(read).collect::<Result<Vec<_>>>()?;
    let standings = coherence::standings(&load(&old)?)?;
    let rewrite = |(text, path): (&String, _)| coherence::record(text, &name(path), &standings);
    let new = old.iter().zip(paths).map(rewrite).collect::<Result<Vec<_>>>()?;
    load(&new)?;
    let changed: Vec<_> = (0..paths.len()).filter(|&at| new[at] != old[at]).collect();
    let draft = |&at: &usize| Draft::new(&paths[at], |file| file.write_all(new[at].as_bytes()));
    changed
        .iter()
        .map(draft)
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .try_for_each(Draft::commit)?;
    print(|out| {
        paths.iter().enumerate().try_for_each(|(at, path)| {
            let outcome = if changed.contains(&at) { "rewritten" } else { "up to date" };
            writeln!(out, "{}: {outcome}", path.display())
        })
    })
}

fn law(own: &Standing, reach: Reach, measured: &Coherence, library: &Library) -> Result<Json> {
    let proof = |Replay { source, result, certificate }: &Replay| -> Result<Json> {
        let certificate = certificate.to_json(source, result, library)?;
        Ok(
            json!({ "source": text_of(source)?, "result": text_of(result)?, "certificate": certificate }),
        )
    };
    let (law, Reach { probes, unreached, dearer }) = (&own.law, reach);
    let proofs = own.derivation.iter().flat_map(|derivation| derivation.samples());
    let pairs = measured.pairs_needing(&law.name);
    Ok(json!({
        "name": law.name,
        "arithmetic": law.arithmetic.name(),
        "kind": law.kind.name(),
        "derivation": law.derivation,
        "proofs": proofs.map(proof).collect::<Result<Vec<_>>>()?,
        "reach": { "probes": probes, "unreached": unreached, "dearer": dearer, "pairs": pairs },
    }))
}

fn pair(pair: &Pair) -> Result<Json> {
    let divergence = pair.divergence.as_ref();
    let mediator = divergence.map(|divergence| {
        let mediator = &divergence.mediator;
        json!({
            "statement": mediator.statement,
            "arithmetic": mediator.arithmetic.name(),
            "status": mediator.status.name(),
        })
    });
    Ok(json!({
        "outer": pair.outer,
        "inner": pair.inner,
        "path": pair.path,
        "peaks": pair.peaks,
        "rejoins": divergence.is_none(),
        "by": pair.by,
        "needs": pair.needs,
        "witness": divergence.map(|divergence| text_of(&divergence.terms)).transpose()?,
        "mediator": mediator,
    }))
}

fn text(out: &mut dyn Write, measured: &Coherence) -> io::Result<()> {
    let header = ["law", "kind", "unreached", "dearer", "pairs", "follows from"].map(String::from);
    let rows = measured.laws.iter().map(|(Standing { law, .. }, reach)| {
        let [unreached, dearer] =
            [reach.unreached, reach.dearer].map(|n| format!("{n}/{}", reach.probes));
        let pairs = measured.pairs_needing(&law.name).to_string();
        [
            law.name.clone(),
            law.kind.to_string(),
            unreached,
            dearer,
            pairs,
            law.derivation.join(", "),
        ]
    });
    table(out, &[header].into_iter().chain(rows).collect::<Vec<_>>())?;

    let mut mediators = BTreeMap::<_, Vec<_>>::new();
    for Pair { outer, inner, divergence, .. } in &measured.pairs {
        let Some(mediator) = divergence.as_ref().map(|each| &each.mediator) else { continue };
        let key = (mediator.status.name(), mediator.arithmetic, &mediator.statement);
        mediators.entry(key).or_default().push(format!("{outer} over {inner}"));
    }
    let mut mediators: Vec<_> = mediators.into_iter().collect();
    mediators.sort_by_key(|(_, pairs)| std::cmp::Reverse(pairs.len()));
    for ((status, arithmetic, statement), pairs) in &mediators {
        let named = pairs[..pairs.len().min(MOST_NAMED)].join(", ");
        let more = pairs.len().saturating_sub(MOST_NAMED);
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        writeln!(out, "\nmediator ({arithmetic}, {status}): {statement}\n  for {named}{more}")?;
    }

    let count = |kind| measured.laws.iter().filter(|law| law.0.law.kind == kind).count();
    let [axioms, lemmas, redundant] = [Kind::Axiom, Kind::Lemma, Kind::Redundant].map(count);
    let diverging: usize = mediators.iter().map(|(_, pairs)| pairs.len()).sum();
    let rejoining = measured.pairs.len() - diverging;
    writeln!(out, "\nlaws: {axioms} axiom, {lemmas} lemma, {redundant} redundant")?;
    writeln!(out, "critical pairs: {rejoining} rejoin, {diverging} diverge")
}
