//! Seeded mutations of well-formed files: the quick version of the targets in `.fuzz/`.

#[path = "../../../../.fuzz/readers.rs"]
mod targets;

use fastrand::Rng;

const EDGES: [&str; 8] =
    ["0", "1", "-1", "65", "4294967296", "9223372036854775807", "-9223372036854775808", "1e999"];

/// Replaces, drops or copies one word, so that most mutants get past the first stage of a parser.
fn mutate_words(rng: &mut Rng, text: &mut Vec<u8>) {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.:%@".contains(byte);
    let mut pieces: Vec<&[u8]> = text.chunk_by(|a, b| is_word(a) && is_word(b)).collect();
    let words = Vec::from_iter((0..pieces.len()).filter(|&at| is_word(&pieces[at][0])));
    let [at, other] = [(); 2].map(|()| words[rng.usize(..words.len())]);
    let doubled = [pieces[at], b" ", pieces[other]].concat();
    pieces[at] = match rng.u8(..6) {
        0 => b"",
        1 => &doubled,
        2 | 3 => EDGES[rng.usize(..EDGES.len())].as_bytes(),
        _ => pieces[other],
    };
    *text = pieces.concat();
}

fn mutate_bytes(rng: &mut Rng, bytes: &mut Vec<u8>) {
    let [at, other] = [(); 2].map(|()| rng.usize(..bytes.len()));
    match rng.u8(..16) {
        0 => bytes.truncate(at + 1),
        1 => bytes.insert(at, rng.u8(..)),
        2..6 => bytes[at] = bytes[other],
        6..10 => bytes[at] ^= 1 << rng.u8(..8),
        _ => bytes[at] = bytes[at].wrapping_add_signed(rng.i8(-2..=2)),
    }
}

fn sweep(name: &str, reader: fn(&[u8]) -> bool, mutate: fn(&mut Rng, &mut Vec<u8>), count: usize) {
    let seeds = targets::seeds(name);
    assert!(seeds.iter().all(|seed| reader(seed)), "a seed is refused");
    let is_accepted = |&number: &usize| {
        let (mut rng, mut bytes) =
            (Rng::with_seed(number as u64), seeds[number % seeds.len()].clone());
        (0..rng.usize(1..3)).for_each(|_| mutate(&mut rng, &mut bytes));
        if number % 8 == 0 {
            mutate_bytes(&mut rng, &mut bytes);
        }
        let verdict = std::panic::catch_unwind(|| reader(&bytes));
        verdict.unwrap_or_else(|_| panic!("mutant {number}: {}", bytes.escape_ascii()))
    };
    let accepted = (0..count).filter(is_accepted).count();
    assert!(0 < accepted && accepted < count, "{accepted} of {count} mutants are accepted");
}

#[test]
fn text() {
    sweep("text", targets::text, mutate_words, 1000);
}

#[test]
fn laws() {
    sweep("laws", targets::laws, mutate_words, 400);
}

#[test]
fn certificates() {
    sweep("certificate", targets::certificate, mutate_words, 500);
}

#[test]
fn saved_programs() {
    sweep("saved", targets::saved, mutate_bytes, 2000);
}

#[test]
fn onnx_models() {
    sweep("onnx", targets::onnx, mutate_bytes, 600);
}
