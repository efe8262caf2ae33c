//! `arena`: plays episodes, with a shipped player or with one on standard input.

use std::io::{self, BufRead};

use clap::{Args, ValueEnum};
use serde_json::json;
use tensure_discover::arena::{Board, Greedy, Move, Player, Random};
use tensure_ir::{Result, error};

use crate::ground::Ground;
use crate::show::print;

#[derive(Args)]
pub(crate) struct Arena {
    #[command(flatten)]
    ground: Ground,
    #[arg(long, value_enum, default_value = "greedy")]
    player: Kind,
    /// How many episodes to play, on the goals in turn [default: one for each goal]
    #[arg(long, value_name = "N")]
    episodes: Option<usize>,
    /// The random player's seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Print a JSON object for each episode, one on a line
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    /// Any legal move
    Random,
    /// The move that saves most at once
    Greedy,
    /// Prints each observation as a line of JSON, and reads a move as one
    Stdin,
}

/// A player at the other end of standard input. It passes once that has ended.
struct Remote;

impl Player for Remote {
    fn choose(&mut self, board: &mut Board) -> Result<Move> {
        print(|out| writeln!(out, "{}", json!({ "observation": board.observe() })))?;
        let Some(line) = io::stdin().lock().lines().next() else { return Ok(Move::Pass {}) };
        let line = line.map_err(|cause| error!(BadFile, "cannot read standard input: {cause}"))?;
        Move::read(&line)
    }
}

pub(crate) fn execute(command: &Arena) -> Result<()> {
    let mut board = Board::new(&command.ground.rules()?, &command.ground.corpus(&[])?)?;
    let played = play(command, &mut board);
    // What was won before a bad move is kept.
    if played.is_ok() || board.has_won() {
        command.ground.emit(&board.law_file())?;
    }
    played
}

fn play(command: &Arena, board: &mut Board) -> Result<()> {
    let mut player: Box<dyn Player> = match command.player {
        Kind::Random => Box::new(Random::new(command.seed)),
        Kind::Greedy => Box::new(Greedy),
        Kind::Stdin => Box::new(Remote),
    };
    let goals: Vec<_> = board.goals().map(ToString::to_string).collect();
    let (episodes, as_json) =
        (command.episodes.unwrap_or(goals.len()), command.json || command.player == Kind::Stdin);
    let (mut score, mut admitted) = (0.0, 0);
    for episode in 0..episodes {
        let (goal, mut moves) = (episode % goals.len(), vec![]);
        board.reset(goal)?;
        let last = loop {
            let next = player.choose(board)?;
            let step = board.step(&next)?;
            moves.push(next);
            if step.terminated || step.truncated {
                break step;
            }
        };
        let (goal, reward, verdict) = (&goals[goal], last.reward, &last.verdict);
        score += reward;
        admitted += usize::from(verdict.as_ref().is_some_and(|verdict| verdict.is_admitted()));
        print(|out| {
            if as_json {
                let line = json!({ "episode": episode, "goal": goal, "moves": moves, "reward": reward, "verdict": verdict });
                return writeln!(out, "{line}");
            }
            let Some(verdict) = verdict else {
                return writeln!(out, "{episode:>5} {reward:>+6.2}  {goal}");
            };
            let fate = verdict
                .fell
                .as_ref()
                .map_or("admitted".into(), |fall| format!("fell at {}", fall.stage));
            writeln!(out, "{episode:>5} {reward:>+6.2}  {}  {fate}", verdict.law.statement)
        })?;
    }
    print(|out| match as_json {
        true => writeln!(
            out,
            "{}",
            json!({ "episodes": episodes, "score": score, "admitted": admitted })
        ),
        false => writeln!(out, "episodes {episodes}, score {score:.2}, laws admitted {admitted}"),
    })
}
