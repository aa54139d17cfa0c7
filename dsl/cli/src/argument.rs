//! The `ARG`s of `run`.

use std::ffi::OsString;
use std::num::ParseIntError;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap_lex::OsStrExt;

#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    Value(Vec<u8>),
    Buffer(PathBuf),
}

impl Argument {
    pub fn parse(word: OsString) -> Result<Argument> {
        if let Some(path) = word.strip_prefix("buf:") {
            return Ok(Argument::Buffer(path.into()));
        }
        Ok(Argument::Value(match word.to_string_lossy().split_once(':') {
            Some(("u32", text)) => integer(text, u32::from_str_radix)?.to_le_bytes().into(),
            Some(("i32", text)) => integer(text, i32::from_str_radix)?.to_le_bytes().into(),
            Some(("u64", text)) => integer(text, u64::from_str_radix)?.to_le_bytes().into(),
            Some(("i64", text)) => integer(text, i64::from_str_radix)?.to_le_bytes().into(),
            Some(("f32", text)) => text.parse::<f32>()?.to_le_bytes().into(),
            Some(("f64", text)) => text.parse::<f64>()?.to_le_bytes().into(),
            Some(("bytes", "")) => bail!("an argument has at least one byte"),
            Some(("bytes", text)) => hex::decode(text)?,
            _ => bail!("expected u32:N, i32:N, u64:N, i64:N, f32:X, f64:X, bytes:HEX or buf:PATH"),
        }))
    }
}

fn integer<T>(text: &str, parse: fn(&str, u32) -> Result<T, ParseIntError>) -> Result<T, ParseIntError> {
    text.strip_prefix("0x").map_or_else(|| parse(text, 10), |digits| parse(digits, 16))
}
