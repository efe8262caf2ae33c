//! Draws a directed acyclic graph as SVG, in rows from top to bottom.

use std::fmt::{self, Display, Write};

/// The most boxes that are drawn; more would make a picture that nobody can read.
const MOST_BOXES: usize = 400;
/// A longer line is cut, and shown in full on hovering.
const MOST_CHARACTERS: usize = 34;
const CHARACTER_WIDTH: f64 = 7.3;
const BOX_HEIGHT: f64 = 38.0;
const ROW_HEIGHT: f64 = 62.0;
const GAP: f64 = 14.0;
/// A wider drawing takes the whole page, and not one column.
const WIDE: f64 = 720.0;
/// A drawing shrinks to fit as far as its text stays legible, and then scrolls.
const LEAST_SCALE: f64 = 0.6;
/// An edge that passes more rows than this gets no lane of its own.
const LONGEST_LANE: usize = 40;

/// Text that stays text, in an element or in a quoted attribute.
pub(super) struct Escaped<T>(pub T);

impl<T: Display> Display for Escaped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.to_string().chars().try_for_each(|c| match c {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(c)),
            _ if c.is_control() && c != '\n' => f.write_char(char::REPLACEMENT_CHARACTER),
            _ => f.write_char(c),
        })
    }
}

pub(super) struct Vertex {
    pub title: String,
    pub detail: String,
    /// What hovering adds.
    pub note: String,
    /// Its class in the style sheet.
    pub class: &'static str,
    /// Earlier vertices.
    pub inputs: Vec<usize>,
}

/// Vertices, each after its inputs.
#[derive(Default)]
pub(super) struct Diagram(Vec<Vertex>);

/// The place of a box, or of an edge in a row that it passes.
struct Slot {
    row: usize,
    width: f64,
    center: f64,
    above: Vec<usize>,
    below: Vec<usize>,
}

impl Slot {
    fn new(row: usize, width: f64) -> Self {
        Self { row, width, center: 0.0, above: vec![], below: vec![] }
    }

    fn top(&self) -> f64 {
        GAP / 2.0 + self.row as f64 * ROW_HEIGHT
    }
}

fn cut(line: &str) -> String {
    if line.chars().count() <= MOST_CHARACTERS {
        return line.into();
    }
    line.chars().take(MOST_CHARACTERS - 1).chain(['…']).collect()
}

impl Diagram {
    pub fn add(&mut self, mut vertex: Vertex) -> usize {
        vertex.inputs.sort_unstable();
        vertex.inputs.dedup();
        self.0.push(vertex);
        self.0.len() - 1
    }

    fn drawn(&self) -> &[Vertex] {
        &self.0[..self.0.len().min(MOST_BOXES)]
    }

    /// Each vertex lies as near as it can to its first user, so that edges are short.
    fn rows(&self) -> Vec<usize> {
        let (vertices, mut rows) = (self.drawn(), vec![]);
        for vertex in vertices {
            rows.push(vertex.inputs.iter().map(|&input| rows[input] + 1).max().unwrap_or(0));
        }
        let mut lowest = vec![None; vertices.len()];
        for (at, vertex) in vertices.iter().enumerate().rev() {
            rows[at] = lowest[at].unwrap_or(rows[at]);
            for &input in &vertex.inputs {
                lowest[input] = Some((rows[at] - 1).min(lowest[input].unwrap_or(usize::MAX)));
            }
        }
        rows
    }

    /// A slot for each vertex and then for each lane, and the slots that each edge runs through.
    fn slots(&self) -> (Vec<Slot>, Vec<Vec<usize>>) {
        let slot = |(vertex, row): (&Vertex, usize)| {
            let length =
                cut(&vertex.title).chars().count().max(cut(&vertex.detail).chars().count());
            Slot::new(row, GAP + CHARACTER_WIDTH * length as f64)
        };
        let mut slots: Vec<_> = self.drawn().iter().zip(self.rows()).map(slot).collect();
        let mut edges = vec![];
        for (to, vertex) in self.drawn().iter().enumerate() {
            for &from in &vertex.inputs {
                let (passed, mut edge) = (slots[from].row + 1..slots[to].row, vec![from]);
                if passed.len() <= LONGEST_LANE {
                    edge.extend(slots.len()..slots.len() + passed.len());
                    slots.extend(passed.map(|row| Slot::new(row, 0.0)));
                }
                edge.push(to);
                for pair in edge.windows(2) {
                    slots[pair[0]].below.push(pair[1]);
                    slots[pair[1]].above.push(pair[0]);
                }
                edges.push(edge);
            }
        }
        (slots, edges)
    }
}

/// Sweeps down and up, moving each slot to the mean of its neighbours, as far as its row has room.
fn arrange(slots: &mut [Slot]) {
    let mut rows = vec![vec![]; slots.iter().map(|slot| slot.row + 1).max().unwrap_or(0)];
    slots.iter().enumerate().for_each(|(at, slot)| rows[slot.row].push(at));
    for is_down in [true, false, true, false, true] {
        for row in &mut rows {
            for &at in row.iter() {
                let neighbours = if is_down { &slots[at].above } else { &slots[at].below };
                if !neighbours.is_empty() {
                    let sum: f64 = neighbours.iter().map(|&other| slots[other].center).sum();
                    slots[at].center = sum / neighbours.len() as f64;
                }
            }
            row.sort_by(|&a, &b| slots[a].center.total_cmp(&slots[b].center));
            let (mut free, mut pushed) = (f64::NEG_INFINITY, 0.0);
            for &at in row.iter() {
                let slot = &mut slots[at];
                let center = slot.center.max(free + slot.width / 2.0);
                (pushed, slot.center) = (pushed + center - slot.center, center);
                free = center + slot.width / 2.0 + GAP;
            }
            row.iter().for_each(|&at| slots[at].center -= pushed / row.len() as f64);
        }
        rows.reverse();
    }
    let left = slots.iter().map(|slot| slot.center - slot.width / 2.0).fold(f64::MAX, f64::min);
    slots.iter_mut().for_each(|slot| slot.center += GAP / 2.0 - left);
}

impl Display for Diagram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut slots, edges) = self.slots();
        arrange(&mut slots);
        let most = |edge: fn(&Slot) -> f64| slots.iter().map(edge).fold(0.0, f64::max) + GAP / 2.0;
        let (width, height) = (most(|s| s.center + s.width / 2.0), most(|s| s.top() + BOX_HEIGHT));
        let (class, least) = (if width > WIDE { " wide" } else { "" }, width * LEAST_SCALE);
        write!(f, r#"<div class="canvas{class}"><svg viewBox="0 0 {width:.0} {height:.0}" "#)?;
        writeln!(f, r#"width="{width:.0}" style="min-width: {least:.0}px">"#)?;
        for edge in edges {
            let mut from = &slots[edge[0]];
            write!(f, r#"<path d="M{:.0} {:.0}"#, from.center, from.top())?;
            for to in edge[1..].iter().map(|&at| &slots[at]) {
                let (start, end) = (from.top() + BOX_HEIGHT, to.top());
                let (x0, x1, middle) = (from.center, to.center, (start + end) / 2.0);
                write!(f, "V{start:.0}C{x0:.0} {middle:.0} {x1:.0} {middle:.0} {x1:.0} {end:.0}")?;
                from = to;
            }
            writeln!(f, r#""/>"#)?;
        }
        for (Vertex { title, detail, note, class, .. }, slot) in self.drawn().iter().zip(&slots) {
            let (x, y, width, left) = (slot.center, slot.top(), slot.width, -slot.width / 2.0);
            let hover = Escaped(format!("{title}\n{detail}\n{note}").trim_end().to_owned());
            let [title, detail] = [title, detail].map(|line| Escaped(cut(line)));
            write!(f, r#"<g class="{class}" transform="translate({x:.0} {y:.0})">"#)?;
            write!(f, r#"<title>{hover}</title>"#)?;
            write!(f, r#"<rect x="{left:.0}" width="{width:.0}" height="{BOX_HEIGHT}" rx="6"/>"#)?;
            writeln!(
                f,
                r#"<text y="16">{title}</text><text y="31" class="dim">{detail}</text></g>"#
            )?;
        }
        writeln!(f, "</svg></div>")?;
        if self.0.len() > MOST_BOXES {
            writeln!(f, r#"<p class="dim">The first {MOST_BOXES} of {} boxes.</p>"#, self.0.len())?;
        }
        Ok(())
    }
}
