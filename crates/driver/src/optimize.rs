//! The optimizer as users meet it: inside each compilation, by itself with a certificate, and
//! explained. Every program that leaves here has passed the checker.

use tensure_codegen::outline::Outline;
use tensure_ir::{Condition, Dim, Location, Program, Result, Sizes, Type, ensure, error};
use tensure_search::{Cost, Optimized, Settings};
use tensure_smt::Z3;

use crate::backend::Engine;
use crate::measure::{self, Measurement};
use crate::pipeline::erase_rules;
use crate::scope::located;
use crate::{Checked, Options, export};

/// The value of a size that the optimizer is not told, where the requirements allow.
pub const TYPICAL_SIZE: i64 = 256;
/// How many programs `measure` times at most.
const CANDIDATES: usize = 4;
/// A program that is estimated this many times dearer than the best is not worth timing.
const HOPELESS: f64 = 10.0;

/// The cheapest program that is known to equal `program`: by the estimate, or under `measure` by
/// the clock.
pub(crate) fn choose(program: &Program, sizes: &Sizes, options: &Options) -> Result<Optimized> {
    let (program, library) = (&program.forget_weights()?, options.laws.library().clone());
    let settings = Settings { policy: options.policy(), library, sizes: sizes.clone() };
    if !options.measure {
        return tensure_search::optimize(program, &settings);
    }
    let mut candidates = tensure_search::candidates(program, &settings, CANDIDATES)?;
    let best = candidates[0].after.time;
    candidates.truncate(
        1 + candidates[1..].iter().take_while(|c| c.after.time <= HOPELESS * best).count(),
    );
    let mut winner = None;
    if candidates.len() > 1 {
        let programs = candidates.iter().map(|candidate| runnable(&candidate.program, sizes));
        winner = measure::fastest(&programs.collect::<Result<Vec<_>>>()?, options)?;
    }
    Ok(candidates.swap_remove(winner.unwrap_or(0)))
}

fn runnable(program: &Program, sizes: &Sizes) -> Result<Program> {
    erase_rules(&program.specialize(sizes)?)?.without_proven_checks()
}

/// What the optimizer did, and what it gained.
#[derive(Clone, Debug)]
pub struct Report {
    /// Each law that was used, with the places in the source where it was.
    pub laws: Vec<(String, Vec<Location>)>,
    /// The estimate for the source.
    pub before: Cost,
    /// The estimate for the optimized program.
    pub after: Cost,
    /// Under `measure`, if the program can run on made-up arguments.
    pub measurement: Option<Measurement>,
}

impl Report {
    fn new(source: &Program, found: &Optimized, sizes: &Sizes, options: &Options) -> Result<Self> {
        let uses = found.certificate.uses();
        let places = |law: &str| {
            let own = uses.iter().filter(|(name, _)| *name == law);
            let mut places: Vec<_> = own.filter_map(|(_, place)| place.clone()).collect();
            places.sort_by_key(|place| (place.file.clone(), place.line, place.column));
            places.dedup();
            (law.to_owned(), places)
        };
        let laws = found.certificate.laws().into_iter().map(places).collect();
        let mut measurement = None;
        if options.measure {
            let programs = [runnable(source, sizes)?, runnable(&found.program, sizes)?];
            measurement = Measurement::of(&programs, options)?;
        }
        Ok(Self { laws, before: found.before, after: found.after, measurement })
    }
}

/// A program that equals its source at all sizes, and the proof of it.
#[derive(Clone, Debug)]
pub struct Certified {
    pub program: Checked,
    /// JSON text for [`verify`].
    pub certificate: String,
    pub report: Report,
}

/// What compiling a program for some arguments does to it.
#[derive(Clone, Debug)]
pub struct Explanation {
    pub source: Program,
    pub optimized: Program,
    pub report: Report,
    /// The kernels of the source and of the optimized program, unless the interpreter runs them.
    pub kernels: Option<[Outline; 2]>,
}

impl Checked {
    /// Sizes that are as `given`, meet the requirements and `facts`, and are else near `typical`.
    pub fn choose_sizes(
        &self,
        given: &[(String, i64)],
        mut facts: Vec<Condition>,
        typical: i64,
    ) -> Result<Sizes> {
        let symbols = self.program().symbols();
        for (name, size) in given {
            if !symbols.contains(name.as_str()) {
                let names: Vec<_> = symbols.iter().map(|symbol| &**symbol).collect();
                let help = match &names[..] {
                    [] => "all of its sizes are known".into(),
                    names => format!("its sizes are {}", names.join(", ")),
                };
                return Err(
                    error!(InvalidArgument, "the program has no size `{name}`").with_help(help)
                );
            }
            ensure!(*size >= 1, InvalidArgument, "size `{name}` is {size}, but must be at least 1");
            facts.push(Condition::equal(Dim::symbol(name.as_str()), *size));
        }
        self.program().example_sizes(&mut Z3::new(), &facts, typical)
    }

    /// What the optimizer is given for a call at the sizes `given`, or else at typical ones.
    pub fn typical(&self, given: &[(String, i64)]) -> Result<Program> {
        let sizes = self.choose_sizes(given, vec![], TYPICAL_SIZE)?;
        runnable(&self.program().forget_weights()?, &sizes)
    }

    /// Finds a program that is equal for all sizes, and cheaper at the `typical` ones.
    pub fn optimize(&self, typical: &[(String, i64)], options: &Options) -> Result<Certified> {
        let (source, options) = (&self.program().forget_weights()?, self.options(options));
        let certify = || {
            let sizes = self.choose_sizes(typical, vec![], TYPICAL_SIZE)?;
            let found = choose(source, &sizes, &options)?;
            let report = Report::new(source, &found, &sizes, &options)?;
            let (Optimized { program, certificate, .. }, library) = (found, options.laws.library());
            let (certificate, program) = match self.outputs() {
                Some(_) => export::certify(&certificate, source, program, &options)?,
                None => (certificate.to_json(source, &program, library)?, program),
            };
            Ok(Certified { program: self.with_equal(program), certificate, report })
        };
        certify().map_err(located)
    }

    /// Optimizes as a call with arguments of these concrete types would, and describes the kernels.
    pub fn explain(&self, types: &[Type], options: &Options) -> Result<Explanation> {
        let options = self.options(options);
        let sizes = Sizes::new();
        let source = runnable(&self.specialize(types)?, &sizes)?;
        let found = choose(&source, &sizes, &options)?;
        let report = Report::new(&source, &found, &sizes, &options)?;
        let [before, after] = [&source, &found.program].map(|p| Engine::describe(p, &options));
        let kernels = before?.zip(after?).map(Into::into);
        Ok(Explanation { source, optimized: found.program, report, kernels })
    }
}

/// Replays a certificate, with the laws and the arithmetic that `options` allow.
pub fn verify(
    certificate: &str,
    source: &Checked,
    optimized: &Checked,
    options: &Options,
) -> Result<()> {
    // Parsing JSON aborts if memory runs out, so ask for about as much beforehand.
    let cost = |byte: u8| match byte {
        b'{' => 640,
        b'[' | b',' => 96,
        _ => 1,
    };
    tensure_runtime::Heap::vector::<u8>(certificate.bytes().map(cost).sum())?;
    if let Some(result) = export::proved(certificate, source, options)? {
        return export::identify(&result, optimized, options);
    }
    let (library, policy) = (options.laws.library(), options.policy());
    let [source, optimized] = [source, optimized].map(|each| each.program().forget_weights());
    tensure_laws::verify(certificate, &source?, &optimized?, library, policy)
}
