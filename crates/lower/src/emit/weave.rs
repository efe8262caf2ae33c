//! Vectors whose lanes lie a short stride apart, as the coordinates of points or the channels of
//! pixels do. Their records are moved as whole vectors, and sorted in registers.

use rustc_hash::FxHashMap;

use super::Emitter;
use super::memory::Timing;
use super::point::{Point, Spread};
use crate::kernel::{Address, Builder, Expr, Span, Var};
use crate::nest::Access;
use crate::scalar;

/// Whether vectors of so many lanes are better sorted out of records than moved lane by lane.
pub fn is_short(stride: i64, lanes: usize) -> bool {
    lanes >= 4 && (2..=(lanes as i64 / 2).max(4)).contains(&stride)
}

/// A value that is due to be stored.
pub struct Due<'a> {
    pub to: &'a Access,
    pub point: &'a Point,
    pub value: Var,
}

/// One `field` of the records that fill the vectors, with as many fields as there are vectors.
fn field_of(b: &mut Builder, vectors: &[Var], field: usize) -> Var {
    let (stride, lanes) = (vectors.len(), b.lanes(vectors[0]));
    if stride == 1 {
        return vectors[0];
    }
    if stride % 2 == 0 {
        let halve = |pair: &[Var]| b.pick(pair[0], pair[1], |lane| 2 * lane + field % 2);
        let halved: Vec<_> = vectors.chunks(2).map(halve).collect();
        return field_of(b, &halved, field / 2);
    }
    // With an odd stride, each lane holds the field in exactly one of the vectors.
    let blended = blend(b, vectors, |vector, lane| (vector * lanes + lane) % stride == field);
    b.shuffle(blended, |record| (record * stride + field) % lanes)
}

/// The reverse of [`field_of`], for all the fields.
fn records_of(b: &mut Builder, fields: &[Var]) -> Vec<Var> {
    let (stride, lanes) = (fields.len(), b.lanes(fields[0]));
    if stride == 1 {
        return fields.to_vec();
    }
    if stride % 2 == 0 {
        let every_other = |first| fields[first..].iter().copied().step_by(2).collect::<Vec<_>>();
        let [even, odd] = [0, 1].map(|first| records_of(b, &every_other(first)));
        let zip = |i: usize| {
            b.pick(even[i / 2], odd[i / 2], |lane| lane % 2 * lanes + (i % 2 * lanes + lane) / 2)
        };
        return (0..stride).map(zip).collect();
    }
    let spread = |(field, &x): (usize, &Var)| {
        let lands = |lane| (0..lanes).find(|record| (record * stride + field) % lanes == lane);
        b.shuffle(x, |lane| lands(lane).expect("an odd stride reaches every lane"))
    };
    let spread: Vec<_> = fields.iter().enumerate().map(spread).collect();
    let vector =
        |vector| blend(b, &spread, |field, lane| (vector * lanes + lane) % stride == field);
    (0..stride).map(vector).collect()
}

/// Takes each lane from the vector that `has` it.
fn blend(b: &mut Builder, vectors: &[Var], has: impl Fn(usize, usize) -> bool) -> Var {
    let lanes = b.lanes(vectors[0]);
    (1..vectors.len()).fold(vectors[0], |blended, next| {
        b.pick(blended, vectors[next], |lane| lane + lanes * usize::from(has(next, lane)))
    })
}

/// The stride of the access across the point's lanes, if that is short.
fn short_stride(access: &Access, point: &Point) -> Option<(usize, Spread)> {
    let spread = point.spread?;
    let stride = access.at.stride(spread.axis).filter(|&stride| is_short(stride, spread.lanes))?;
    (2 * spread.count > spread.lanes).then_some((stride as usize, spread))
}

impl Emitter<'_> {
    /// The vectors that cover `len` elements from `start`.
    fn spans(&mut self, start: Address, bytes: usize, len: usize, lanes: usize) -> Vec<Span> {
        let span = |first: usize| Span {
            address: self.b.displace(start, (first * bytes) as i64),
            bytes,
            count: lanes.min(len - first),
        };
        (0..len).step_by(lanes).map(span).collect()
    }

    /// The builder shares the loads among the fields.
    pub(super) fn load_field(
        &mut self,
        from: &Access,
        point: &Point,
        timing: Timing,
    ) -> Option<Var> {
        let (stride, Spread { lanes, count, .. }) = short_stride(from, point)?;
        let (buffer, (least, greatest)) = (&self.buffers[from.buffer], point.range(&from.at));
        let (dtype, field) = (buffer.dtype, least.rem_euclid(stride as i64));
        if least < 0 || greatest >= buffer.len {
            return None;
        }
        // The last record may be cut short by the end of the buffer.
        let missing = (greatest - field + stride as i64 - buffer.len).max(0) as usize;
        let start = self.address(from.buffer, &(from.at.clone() + -field), point);
        let spans = self.spans(start, dtype.bytes(), count * stride - missing, lanes);
        let mut vectors: Vec<_> = spans
            .into_iter()
            .map(|span| self.read(Expr::Load(span), dtype, lanes, timing))
            .collect();
        vectors.resize(stride, vectors[0]);
        Some(field_of(&mut self.b, &vectors, field as usize))
    }

    /// Stores values at distinct elements: as whole records, where they fill some.
    pub(super) fn store_all(&mut self, all: Vec<Due>) {
        let mut fields = FxHashMap::<_, Vec<_>>::default();
        let mut order = vec![];
        for due in all {
            let Some((stride, Spread { lanes, count, .. })) = short_stride(due.to, due.point)
            else {
                self.store(due.to, due.point, due.value);
                continue;
            };
            let address = self.address(due.to.buffer, &due.to.at, due.point);
            let key = (due.to.buffer, Address { offset: 0, ..address }, stride, lanes, count);
            order.extend((!fields.contains_key(&key)).then_some(key));
            fields.entry(key).or_default().push((address, due));
        }
        for key @ (buffer, _, stride, lanes, count) in order {
            let (mut fields, dtype) =
                (fields.remove(&key).unwrap_or_default(), self.buffers[buffer].dtype);
            fields.sort_by_key(|field| field.0.offset);
            for run in fields.chunk_by(|a, b| b.0.offset - a.0.offset == dtype.bytes() as i32) {
                if run.len() != stride {
                    run.iter().for_each(|(_, due)| self.store(due.to, due.point, due.value));
                    continue;
                }
                let encode = |(_, due): &(_, Due)| {
                    let raw = scalar::encode(&mut self.b, dtype, due.value);
                    self.b.splat(raw, lanes)
                };
                let raw: Vec<_> = run.iter().map(encode).collect();
                let spans = self.spans(run[0].0, dtype.bytes(), count * stride, lanes);
                for (span, vector) in spans.into_iter().zip(records_of(&mut self.b, &raw)) {
                    self.b.store(span, vector);
                }
            }
        }
    }
}
