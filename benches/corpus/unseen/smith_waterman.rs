//! Local alignment of one peptide with many proteins, by Smith and Waterman's recurrence with Gotoh's affine gaps.

use std::array;

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::inputs::random;
use crate::{Size, Workload};

/// The letters of the query.
const QUERY: usize = 32;
const ALPHABET: u8 = 20;

/// The best score of each column of `subjects`, with a work-item to a column. `profile` has each letter's scores against
/// the query. A gap's first letter costs `open`, and each further one `extend`.
#[kernel(group_size = 256)]
pub fn smith_waterman(profile: &[[i8; QUERY]], subjects: View<u8, 2>, scores: &mut [i32], open: i32, extend: i32) {
    let [length, count] = subjects.shape();
    let subject = global_id().x;
    if subject >= count {
        return;
    }
    // The table's last row, and the best scores in it that end in a gap of the query.
    let mut above = [0i32; QUERY];
    let mut gaps_down = [0i32; QUERY];
    let mut best = 0i32;
    for position in 0..length {
        let matches = profile[subjects[[position, subject]] as usize];
        let mut diagonal = 0i32;
        let mut left = 0i32;
        let mut gap_across = 0i32;
        for j in 0..QUERY {
            gaps_down[j] = (gaps_down[j] - extend).max(above[j] - open);
            gap_across = (gap_across - extend).max(left - open);
            left = (diagonal + matches[j] as i32).max(gaps_down[j]).max(gap_across).max(0);
            diagonal = above[j];
            above[j] = left;
            best = best.max(left);
        }
    }
    scores[subject] = best;
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let shape @ [length, count] = [size.pick([13, 64, 64]), size.pick([300, 1 << 10, 1 << 20])];
    let grid = Grid::cover(count, 256);
    let open = 5;
    let extend = 1;
    let query: [u8; QUERY] = array::from_fn(|_| rng.u8(..ALPHABET));
    let scores_of = |letter: u8| query.map(|other| if letter == other { rng.i8(4..=11) } else { rng.i8(-4..=2) });
    let profile = Vec::from_iter((0..ALPHABET).map(scores_of));
    let subjects = random(length * count, || rng.u8(..ALPHABET));
    let scores = vec![0; count];
    let expected = size.after(&scores, |scores| {
        smith_waterman::reference(grid, &profile, subjects.view(shape).expect("its shape"), scores, open, extend);
    });
    let workload = Workload::new(smith_waterman::kernel(), grid).input(&profile).input(&subjects).shape(&shape);
    workload.output(&scores, &expected).value(open).value(extend)
}
