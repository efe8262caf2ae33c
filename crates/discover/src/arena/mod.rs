//! Construction as a game. Each episode's goal is a pattern of the corpus. A player builds terms on
//! a table, and submits one as equal to the goal and cheaper. The gauntlet scores the claim, and a
//! law that it admits is a move from the next episode on.

mod moves;
mod players;

pub use moves::Move;
pub use players::{Greedy, Player, Random};
use serde::Serialize;
use tensure_ir::{Result, ensure, error};
use tensure_laws::Library;

use self::moves::Rewrite;
use crate::census::{Census, Subject};
use crate::gauntlet::Bill;
use crate::pattern::{Pattern, distinct};
use crate::propose::Probe;
use crate::{Corpus, Gauntlet, Rules, Stage, Verdict, report};

/// The most ops in a goal, broadcasts aside.
const GOAL_OPS: usize = 2;
/// The moves in one episode, the last included.
pub const MOVES: usize = 6;
/// The most terms on the table, and the most moves that are listed.
pub const MOST_TERMS: usize = 24;
pub const MOST_LISTED: usize = 2048;
/// A term has at most so many parts when it is written out.
const MOST_PARTS: usize = 256;

/// A term on the table, as the goal's sites show it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Term {
    pub text: String,
    /// Whether it has the goal's type at some site.
    pub fits: bool,
    /// Whether it has the goal's values there, on one set of usual arguments.
    pub agrees: bool,
    /// The share of that site's estimated time that it would save, and the ops.
    pub saving: f64,
    pub ops_saved: i64,
}

impl Term {
    fn bill(&self) -> Bill {
        Bill { time: self.saving, ops: self.ops_saved }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Observation {
    pub goal: String,
    pub terms: Vec<Term>,
    /// The usual legal moves. There are none once the episode is over.
    pub moves: Vec<Move>,
    pub moves_left: usize,
}

/// What a move brought about.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Step {
    pub reward: f64,
    /// Whether the player ended the episode, and whether the count of moves did.
    pub terminated: bool,
    pub truncated: bool,
    pub verdict: Option<Verdict>,
}

pub struct Board {
    gauntlet: Gauntlet,
    goals: Vec<Subject>,
    /// The laws of the rules' files that are plain patterns, and then those that were won.
    laws: Vec<Rewrite>,
    won: Vec<Verdict>,
    episode: Episode,
}

struct Episode {
    probe: Probe,
    table: Vec<Pattern>,
    terms: Vec<Term>,
    moves_left: usize,
}

impl Board {
    /// The board stands at the start of an episode on the first goal.
    pub fn new(rules: &Rules, corpus: &Corpus) -> Result<Self> {
        let gauntlet = Gauntlet::new(rules, corpus)?;
        let census = Census::new(&gauntlet.terrain, GOAL_OPS);
        // A lone op on variables can be no cheaper.
        let is_goal = |&row: &usize| census.rows[row].wave != (1, false);
        let goals = (0..census.rows.len()).filter(is_goal).map(|row| census.subject(row));
        let goals = goals.collect::<Result<Vec<_>>>()?;
        let first = goals.first().ok_or_else(|| {
            error!(InvalidArgument, "the corpus has no pattern to play for")
                .with_help("give programs of several ops")
        })?;
        let own = gauntlet
            .library()
            .laws()
            .iter()
            .filter(|law| Library::shipped().law(&law.name).is_none());
        let laws = own.filter_map(|law| {
            let [left, right] = Pattern::sides(&law.statement)?;
            Some(Rewrite { name: law.name.clone(), left, right })
        });
        Ok(Self {
            episode: Episode::new(first)?,
            laws: laws.collect(),
            gauntlet,
            goals,
            won: vec![],
        })
    }

    /// The smallest first, and of those the most frequent.
    pub fn goals(&self) -> impl ExactSizeIterator<Item = &Pattern> {
        self.goals.iter().map(|goal| &goal.pattern)
    }

    /// Starts an episode.
    pub fn reset(&mut self, goal: usize) -> Result<()> {
        let count = self.goals.len();
        ensure!(goal < count, InvalidArgument, "there is no goal {goal}: the board has {count}");
        self.episode = Episode::new(&self.goals[goal])?;
        Ok(())
    }

    pub fn observe(&self) -> Observation {
        let Episode { probe, table, terms, moves_left } = &self.episode;
        let mut moves = vec![];
        if *moves_left > 0 {
            moves.push(Move::Pass {});
            let claims = (0..table.len()).filter(|&at| terms[at].fits && table[at] != probe.left);
            moves.extend(claims.map(|term| Move::Submit { term }));
            moves.extend(Move::building(&probe.left, table, &self.laws));
            moves.truncate(MOST_LISTED);
        }
        Observation {
            goal: probe.left.to_string(),
            terms: terms.clone(),
            moves,
            moves_left: *moves_left,
        }
    }

    /// The term that `next` would add. It is run only if it would save something.
    pub fn preview(&mut self, next: &Move) -> Result<Option<Term>> {
        let term = next.term(&self.episode.probe.left, &self.episode.table, &self.laws)?;
        term.map(|term| self.episode.appraise(&term, Bill::pays)).transpose()
    }

    /// An illegal move is an error, and changes nothing.
    pub fn step(&mut self, next: &Move) -> Result<Step> {
        let episode = &mut self.episode;
        if episode.moves_left == 0 {
            return Err(error!(InvalidArgument, "the episode is over").with_help("reset the board"));
        }
        if let Some(term) = next.term(&episode.probe.left, &episode.table, &self.laws)? {
            let parts = term.to_string().split(' ').count();
            ensure!(
                parts <= MOST_PARTS,
                Limit,
                "a term has at most {MOST_PARTS} parts, not {parts}"
            );
            episode.lay(term)?;
            episode.moves_left -= 1;
            return Ok(Step { truncated: episode.moves_left == 0, ..Step::default() });
        }
        let step = match *next {
            Move::Submit { term } => self.submit(term)?,
            _ => Step::default(),
        };
        self.episode.moves_left = 0;
        Ok(Step { terminated: true, ..step })
    }

    fn submit(&mut self, term: usize) -> Result<Step> {
        let Episode { probe, table, terms, .. } = &self.episode;
        let (right, saving) = (&table[term], terms[term].saving.max(0.0));
        ensure!(terms[term].fits, InvalidArgument, "{right} does not have the goal's type");
        let verdict = self.gauntlet.judge(&probe.draft(right))?;
        let reward = match verdict.fell.as_ref().map(|fall| fall.stage) {
            None => 1.0 + saving,
            Some(Stage::Derivability) => saving,
            Some(Stage::Gain) => 0.0,
            Some(Stage::Oracle | Stage::Witnesses | Stage::Arithmetic | Stage::Certificate) => -1.0,
        };
        if verdict.is_admitted() {
            self.gauntlet.admit(&verdict.law)?;
            let (name, left) = (verdict.law.name.clone(), probe.left.clone());
            self.laws.push(Rewrite { name, left, right: right.clone() });
            self.won.push(verdict.clone());
        }
        Ok(Step { reward, verdict: Some(verdict), ..Step::default() })
    }

    pub fn has_won(&self) -> bool {
        !self.won.is_empty()
    }

    /// The laws that were admitted on this board, as a file that `laws=` loads.
    pub fn law_file(&self) -> String {
        report::law_file(self.won.iter(), "arena")
    }
}

impl Episode {
    /// The table starts with the goal's parts, the goal last, and then with 0 and 1.
    fn new(goal: &Subject) -> Result<Self> {
        let mut episode =
            Self { probe: Probe::new(goal)?, table: vec![], terms: vec![], moves_left: MOVES };
        // A right side gets its broadcasts and transposes where it needs them.
        let is_implied = |part: &&Pattern| matches!(part.head(), Some("broadcast" | "transpose"));
        let parts = goal
            .pattern
            .parts()
            .into_iter()
            .filter(|part| !is_implied(part) || **part == goal.pattern);
        let start = distinct(parts.cloned().chain([0.0, 1.0].map(Pattern::number)));
        start.into_iter().take(MOST_TERMS - MOVES).try_for_each(|term| episode.lay(term))?;
        Ok(episode)
    }

    fn lay(&mut self, term: Pattern) -> Result<()> {
        let appraised = self.appraise(&term, |_| true)?;
        self.terms.push(appraised);
        self.table.push(term);
        Ok(())
    }

    /// `term` at the site where it does best, among those where it agrees if there are any.
    fn appraise(&mut self, term: &Pattern, is_run: impl Fn(Bill) -> bool) -> Result<Term> {
        let is_goal = *term == self.probe.left;
        let mut best = Term {
            text: term.to_string(),
            fits: is_goal,
            agrees: is_goal,
            saving: 0.0,
            ops_saved: 0,
        };
        let Some(offer) = self.probe.offer(term).filter(|_| !is_goal) else { return Ok(best) };
        for &place in &offer.terms {
            let saving = self.probe.saving(place)?;
            let agrees = is_run(saving) && self.probe.agrees(&offer.law, place.0)?;
            if !best.fits || (agrees, saving) > (best.agrees, best.bill()) {
                best =
                    Term { fits: true, agrees, saving: saving.time, ops_saved: saving.ops, ..best };
            }
        }
        Ok(best)
    }
}
