//! The options in `#[kernel(..)]`.

use proc_macro2::TokenStream;
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::{Error, Expr, ExprLit, Lit, Result};

use crate::known::MAX_GROUP_SIZE;

/// Sizes are expressions, so that constants and const parameters work. Literals are checked here, at `cargo build`,
/// and the rest when the kernel is compiled.
#[derive(Default)]
pub struct Options {
    pub group_size: Option<Expr>,
    pub wave: Option<Expr>,
    pub occupancy: Option<Expr>,
    pub spill: bool,
    pub contract: bool,
    pub fast_math: bool,
}

impl Options {
    pub fn parse(tokens: TokenStream) -> Result<Options> {
        let mut options = Options::default();
        syn::meta::parser(|option| options.set(&option)).parse2(tokens)?;
        Ok(options)
    }

    fn set(&mut self, option: &ParseNestedMeta<'_>) -> Result<()> {
        let repeated = match option.path.get_ident().map(ToString::to_string).as_deref() {
            Some("group_size") => self.group_size.replace(group_size(option.value()?.parse()?)?).is_some(),
            Some("wave") => self.wave.replace(wave(option.value()?.parse()?)?).is_some(),
            Some("occupancy") => self.occupancy.replace(occupancy(option.value()?.parse()?)?).is_some(),
            Some("spill") => std::mem::replace(&mut self.spill, true),
            Some("contract") => std::mem::replace(&mut self.contract, true),
            Some("fast_math") => std::mem::replace(&mut self.fast_math, true),
            _ => {
                let known = "`group_size = ..`, `wave = ..`, `occupancy = ..`, `spill`, `contract` or `fast_math`";
                return Err(option.error(format!("expected {known}")));
            }
        };
        if repeated { Err(option.error("this option is given twice")) } else { Ok(()) }
    }
}

fn group_size(size: Expr) -> Result<Expr> {
    let extents = match &size {
        Expr::Array(array) => array.elems.iter().collect(),
        single => vec![single],
    };
    if !(1..=3).contains(&extents.len()) {
        return Err(Error::new_spanned(size, "a group has one, two or three dimensions"));
    }
    let work_items = extents.into_iter().filter_map(literal).fold(1, u128::saturating_mul);
    if !(1..=MAX_GROUP_SIZE.into()).contains(&work_items) {
        return Err(Error::new_spanned(size, format!("a group has between 1 and {MAX_GROUP_SIZE} work-items")));
    }
    Ok(size)
}

fn wave(size: Expr) -> Result<Expr> {
    match literal(&size) {
        None | Some(32 | 64) => Ok(size),
        Some(_) => Err(Error::new_spanned(size, "a wave has 32 or 64 lanes")),
    }
}

fn occupancy(waves: Expr) -> Result<Expr> {
    match literal(&waves) {
        Some(0) => Err(Error::new_spanned(waves, "`occupancy` counts the waves on a SIMD, and is at least 1")),
        _ => Ok(waves),
    }
}

fn literal(expression: &Expr) -> Option<u128> {
    match expression {
        Expr::Lit(ExprLit { lit: Lit::Int(integer), .. }) => integer.base10_parse().ok(),
        Expr::Group(group) => literal(&group.expr),
        _ => None,
    }
}
