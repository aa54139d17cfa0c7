//! Numbers and lists, as people write them on a command line.

use std::ffi::OsString;

use anyhow::{Result, anyhow, ensure};
use clap_lex::OsStrExt;

/// The options whose value is a list with commas.
const LISTS: [&str; 6] = ["--target", "--emit", "--features", "-F", "--groups", "--group-size"];

/// Takes the spaces out of lists, and joins the words into which a shell splits `--target gfx90a, gfx1100`.
pub fn close_up_lists(words: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let mut words = words.into_iter().peekable();
    let mut closed: Vec<OsString> = Vec::new();
    while let Some(word) = words.next() {
        let follows_option = closed.last().is_some_and(|last| LISTS.iter().any(|option| last == option));
        let includes_option = word.split_once("=").is_some_and(|(name, _)| LISTS.iter().any(|&option| name == option));
        let Some(mut list) = word.to_str().filter(|_| follows_option || includes_option).map(str::to_owned) else {
            closed.push(word);
            continue;
        };
        while list.trim_end().ends_with(',')
            && let Some(next) = words.next_if(|next| !next.starts_with("-"))
        {
            list += &next.to_string_lossy();
        }
        closed.push(Vec::from_iter(list.split(',').map(str::trim)).join(",").into());
    }
    closed
}

/// An integer as Rust writes it: with any underscores, and in decimal or after `0x`, `0o` or `0b`.
pub fn integer<T: TryFrom<i128>>(text: &str) -> Result<T> {
    let text = text.trim().replace('_', "").to_ascii_lowercase();
    let (sign, unsigned) = text.split_at(usize::from(text.starts_with(['-', '+'])));
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, unsigned),
    };
    ensure!(!digits.starts_with(['-', '+']), "the sign is misplaced");
    let value = i128::from_str_radix(&format!("{sign}{digits}"), radix)?;
    T::try_from(value).map_err(|_| anyhow!("{value} does not fit in {}", std::any::type_name::<T>()))
}

/// A float with any underscores. One that is too large is an error, rather than infinite.
pub fn float<T>(text: &str) -> Result<T>
where
    T: Copy + Into<f64> + std::str::FromStr<Err = std::num::ParseFloatError>,
{
    let text = text.trim().replace('_', "");
    let value: T = text.parse()?;
    let overflowed = value.into().is_infinite() && text.contains(|c: char| c.is_ascii_digit());
    ensure!(!overflowed, "{text} does not fit in {}", std::any::type_name::<T>());
    Ok(value)
}
