//! Assignment: gives each bundle of one class its registers, greedily, for the whole of its life.
//!
//! A bundle takes the registers at the other end of one of its moves if they are free, and otherwise the lowest that
//! are. The best order in which to serve the bundles depends on the mix of their widths, so up to three orders are
//! tried.

use std::cmp::Reverse;

use cranelift_entity::SecondaryMap;

use super::coalesce::{Bundle, Bundles, Column};
use super::intervals::{Point, Span};
use crate::machine::{RegisterClass, VCC};

#[derive(Clone)]
pub struct ClassAssignment {
    /// The first register of each bundle.
    pub bases: SecondaryMap<Bundle, Option<u16>>,
    /// One more than the highest register, VCC aside.
    pub count: u16,
}

/// Which bundles choose first.
#[derive(Clone, Copy)]
enum Order {
    Widest,
    Earliest,
    Longest,
}

/// What to aim for in one class.
pub struct Goal {
    pub class: RegisterClass,
    pub limit: u16,
    /// Using fewer registers than this gains nothing.
    pub good_enough: u16,
    /// How many registers a lane mask takes.
    pub mask_words: u8,
}

/// The best assignment within the limit, if there is one.
pub fn assign(bundles: &Bundles, goal: &Goal) -> Option<ClassAssignment> {
    let members = bundles.bundles.iter().filter(|(_, data)| data.class == goal.class && !data.columns.is_empty());
    let mut members: Vec<(Bundle, Point, Point)> = members
        .map(|(bundle, data)| {
            let spans = || data.columns.iter().flatten().map(|(span, _)| span);
            let start = spans().map(|span| span.start).min().unwrap_or(0);
            (bundle, start, spans().map(|span| span.end - span.start).sum())
        })
        .collect();

    let mut best: Option<ClassAssignment> = None;
    for order in [Order::Widest, Order::Earliest, Order::Longest] {
        members.sort_by_key(|&(bundle, start, length)| {
            let data = &bundles.bundles[bundle];
            let key = match order {
                // Lane masks go by length, shortest first, so that as many as possible get VCC.
                _ if data.prefers_vcc => (Reverse(0), length),
                Order::Widest => (Reverse(data.columns.len() as u32), start),
                Order::Earliest => (Reverse(0), start),
                Order::Longest => (Reverse(length), start),
            };
            // Fixed bundles come first, and lane masks last.
            (data.fixed.is_none(), data.prefers_vcc, key)
        });
        let limit = best.as_ref().map_or(goal.limit, |best| best.count - 1);
        best = assign_in_order(bundles, members.iter().map(|member| member.0), goal, limit).or(best);
        if best.as_ref().is_some_and(|best| best.count <= goal.good_enough) {
            break;
        }
    }
    best
}

/// Hands out the slots of scratch memory, each again and again.
#[derive(Default)]
pub struct Slots(RegisterFile);

impl Slots {
    /// The first of the lowest adjacent slots that are free for the spans of `columns`.
    pub fn take(&mut self, columns: &[Column]) -> Option<u16> {
        let base = (0..u16::MAX - columns.len() as u16).find(|&base| self.0.fits(columns, base))?;
        self.0.take(columns, base);
        Some(base)
    }

    pub fn count(&self) -> u16 {
        self.0.0.len() as u16
    }
}

fn assign_in_order(
    bundles: &Bundles,
    order: impl Iterator<Item = Bundle>,
    goal: &Goal,
    limit: u16,
) -> Option<ClassAssignment> {
    let mut file = RegisterFile::default();
    let mut result = ClassAssignment { bases: SecondaryMap::with_capacity(bundles.bundles.len()), count: 0 };
    for bundle in order {
        let data = &bundles.bundles[bundle];
        let width = data.columns.len() as u16;
        let vcc = (data.prefers_vcc && width == u16::from(goal.mask_words)).then_some(VCC);
        let partners = data.partners.iter().filter_map(|&(column, partner)| {
            let (theirs, their_column) = bundles.positions[partner];
            (result.bases[theirs]? + u16::from(their_column)).checked_sub(column.into())
        });
        let within_limit = |&base: &u16| base + width <= limit || Some(base) == vcc;
        let mut candidates = partners.chain(vcc).filter(within_limit).chain(0..(limit + 1).saturating_sub(width));
        let base = data
            .fixed
            .or_else(|| candidates.find(|&base| data.alignment.allows(base) && file.fits(&data.columns, base)))?;

        file.take(&data.columns, base);
        result.bases[bundle] = Some(base);
        if goal.class != RegisterClass::Scalar || base < VCC {
            result.count = result.count.max(base + width);
        }
    }
    (result.count <= limit).then_some(result)
}

/// For each register, the spans in which it is taken, in order.
#[derive(Default)]
struct RegisterFile(Vec<Vec<Span>>);

impl RegisterFile {
    fn fits(&self, columns: &[Column], base: u16) -> bool {
        self.0.iter().skip(base.into()).zip(columns).all(|(taken, column)| {
            column.iter().all(|(span, _)| {
                let next = taken.partition_point(|other| other.end <= span.start);
                taken.get(next).is_none_or(|other| other.start >= span.end)
            })
        })
    }

    fn take(&mut self, columns: &[Column], base: u16) {
        let end = usize::from(base) + columns.len();
        self.0.resize_with(end.max(self.0.len()), Vec::new);
        for (taken, column) in self.0[base.into()..].iter_mut().zip(columns) {
            for &(span, _) in column {
                taken.insert(taken.partition_point(|other| other.start < span.start), span);
            }
        }
    }
}
