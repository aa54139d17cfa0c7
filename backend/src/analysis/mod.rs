//! Analyses of the scalar IR. None of them changes what a function does, and none depends on a pass.
//!
//! | Module | Answers |
//! |---|---|
//! | [`ranges`] | Which values can this integer have here? Is it below that one? |
//! | [`uniformity`] | Is this value the same in every active lane? Where do lanes reconverge? |
//! | [`alias`] | Can these accesses touch the same bytes? What may this code modify? |
//! | [`shared_lives`] | May these objects in shared memory have the same bytes? |
//! | [`loops`], [`induction`] | What is invariant in this loop? How does its counter move? |
//! | [`affine`], [`polynomial`] | What is this index a sum of, and where might it wrap? |
//! | [`summary`], [`cost`] | What does this region hold, and roughly what does it cost? |
//! | [`pressure`] | How many registers are live here, and how many more may be? |

pub(crate) mod affine;
pub(crate) mod alias;
pub(crate) mod cost;
pub(crate) mod induction;
pub(crate) mod loops;
pub(crate) mod polynomial;
pub(crate) mod pressure;
pub(crate) mod ranges;
pub(crate) mod shared_lives;
pub(crate) mod summary;
pub(crate) mod uniformity;
